create or replace function earnest.streaks(user_ref text)
returns setof earnest.streak
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_today date := local_day(v_user, clock());
begin
    return query
    select s.*
    from tasks t, describe_streak(t, v_user, v_today) s
    where t.repeats = 'daily' and t.archived_at is null and (s.last_day is not null or s.freezes > 0)
    order by t.name;
end;
$$;

comment on function earnest.streaks is
    'A user''s streak on each daily task that they have completed or hold freezes for. A streak lasts through today '
    'if yesterday was completed or frozen.';

create or replace function earnest_private.describe_streak(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_today date
)
returns earnest.streak
language plpgsql stable
as $$
declare
    v_last task_completions := (select c from last_completion(p_task.id, p_user.id, 'infinity') c);
    v_days integer := current_streak(p_user, v_last, p_today);
begin
    return row(
        p_task.name, v_days, coalesce(v_last.longest_streak, 0), v_last.period,
        -- Those that keep the streak right now are as good as used.
        held_freezes(p_task.id, p_user.id)
            - (select count(*) from missed_days(p_user, v_last, p_today) where v_days > 0),
        (select min(b.days) from bonuses_of(p_task) b where b.days > v_days)
    )::earnest.streak;
end;
$$;
