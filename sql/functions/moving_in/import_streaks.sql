create or replace function earnest.import_streaks(
    streaks jsonb,
    timezone text default null,
    out added integer,
    out present integer,
    out empty integer,
    out erased integer
)
language sql security definer set search_path = earnest_private, pg_temp
as $$
    select count_of(o, 'added'), count_of(o, 'present'), count_of(o, 'empty'), count_of(o, 'erased')
    from import_items('streaks', streaks, timezone) o;
$$;

comment on function earnest.import_streaks is
    'Moves in up to 10,000 streaks on daily tasks, all or none: {user, task, current, longest?, last_day}. The last '
    'day counts as completed, and the next continues the streak. Milestones already passed are not paid. timezone is '
    'the zone of times without an offset.';

create or replace function earnest_private.import_streak(p_item jsonb, p_timezone text)
returns text
language plpgsql
as $$
declare
    v_item jsonb := checked_item(p_item, '{user, task, current, longest, last_day}');
    v_task tasks := find_task(text_field(v_item, 'task'));
    v_current integer := coalesce(
        whole_field(v_item, 'current', 0, 100000), fail('missing_argument', 'current')::integer
    );
    v_longest integer := whole_field(v_item, 'longest', v_current, 100000);
    v_user users := user_field(v_item, 'user');
    v_last_at timestamptz;
    v_added bigint[];
    v_last task_completions;
begin
    if v_task.repeats <> 'daily' then
        perform fail('invalid_argument', 'task', 'a daily task', v_task.name);
    elsif v_user.id is null then
        return 'erased';
    end if;
    v_last_at := past_time_field(v_item, 'last_day', v_user, p_timezone);
    if v_last_at is null and greatest(v_current, v_longest) = 0 then
        return 'empty';
    elsif v_last_at is null then
        perform fail('missing_argument', 'last_day');
    end if;

    v_added := add_streak_days(v_task, v_user, v_current, v_last_at);
    select * into v_last from last_completion(v_task.id, v_user.id, local_day(v_user, v_last_at));
    -- A current of 0 says that the streak is over, and not how long it was.
    if v_last.streak > nullif(v_current, 0) then
        perform fail('import_conflict', format('streak at %L on %s', v_task.name, to_char(v_last.period, 'YYYY-MM-DD')),
            v_user.user_ref, v_last.streak::text, v_current::text);
    elsif v_last.longest_streak > nullif(v_longest, 0) then
        perform fail('import_conflict', format('longest streak at %L', v_task.name), v_user.user_ref,
            v_last.longest_streak::text, v_longest::text);
    elsif v_last.streak < v_current or v_last.longest_streak < v_longest then
        perform lengthen_streak(v_task, v_user, v_last, greatest(v_current, v_last.streak), v_longest);
    elsif v_added = '{}' then
        return 'present';
    end if;
    return 'added';
end;
$$;

-- A streak is kept on the completion of its last day. The days before it are only needed while a late sample could
-- still earn them, for a second time.
create or replace function earnest_private.add_streak_days(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_days integer,
    p_last_at timestamptz
)
returns bigint[]
language plpgsql
as $$
declare
    v_last_day date := local_day(p_user, p_last_at);
    v_open_from date := local_day(p_user, clock()) - coalesce(p_task.late_days, 0);
    v_times timestamptz[] := array(
        select case n when 0 then p_last_at else day_starts_at(p_user, v_last_day - n) end
        from generate_series(0, greatest(0, least(p_days - 1, v_last_day - v_open_from))) n
        where not exists (
            select from last_completion(p_task.id, p_user.id, v_last_day - n) c where c.period = v_last_day - n
        )
    );
begin
    return case when v_times = '{}' then '{}' else add_history(p_task, p_user, v_times) end;
end;
$$;

create or replace function earnest_private.lengthen_streak(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_last earnest_private.task_completions,
    p_days integer,
    p_longest integer
)
returns void
language plpgsql
as $$
declare
    v_last task_completions := p_last;
begin
    v_last.streak := p_days;
    v_last.longest_streak := greatest(p_days, p_longest, p_last.longest_streak);
    v_last.streak_began_on := least(p_last.streak_began_on, p_last.period - p_days + 1);
    update task_completions c
    set streak = v_last.streak, longest_streak = v_last.longest_streak, streak_began_on = v_last.streak_began_on
    where c.task_id = p_task.id and c.user_id = p_user.id and c.period = p_last.period;
    perform mend_streak(p_user, v_last);
    perform note_passed_milestones(p_task, p_user, v_last.period);
end;
$$;
