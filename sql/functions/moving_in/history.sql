-- Adds unpaid completions of one task by one locked user, anywhere among those that they have, and returns the
-- attempts of those that were new. What follows them is put right once, and not once for each.
create or replace function earnest_private.add_history(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_times timestamptz[]
)
returns bigint[]
language plpgsql
as $$
declare
    v_latest task_completions;
    v_first task_completions;
    v_added task_completions;
    v_ids bigint[] := array[]::bigint[];
    v_time timestamptz;
begin
    select * into v_latest from last_completion(p_task.id, p_user.id, 'infinity');
    for v_time in
        select unnest(p_times)
        except
        -- From a day before, since a user's first zone may have moved a time to another day.
        select c.completed_at from task_completions c
        where c.task_id = p_task.id and c.user_id = p_user.id
            and c.period >= (select period_of(p_task.repeats, local_day(p_user, min(t)) - 1) from unnest(p_times) t)
        order by 1
    loop
        v_added := add_unpaid_completion(p_task, p_user, v_time);
        continue when v_added.attempt_id is null;
        v_ids := array_append(v_ids, v_added.attempt_id);
        if v_first.attempt_id is null then
            v_first := v_added;
        end if;
    end loop;

    if (v_first.period, v_first.completed_at) < (v_latest.period, v_latest.completed_at) then
        perform renumber_completions(v_first);
        perform carry_streak_on(p_task, p_user, v_first) where p_task.repeats = 'daily';
    end if;
    return v_ids;
end;
$$;

-- Null if its window is full.
create or replace function earnest_private.add_unpaid_completion(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_time timestamptz
)
returns earnest_private.task_completions
language plpgsql
as $$
declare
    v_standing task_standing;
    v_previous task_completions;
    v_completion task_completions;
begin
    v_standing.period := period_of(p_task.repeats, local_day(p_user, p_time));
    select * into v_previous from last_completion(p_task.id, p_user.id, v_standing.period);
    if v_previous.period = v_standing.period and v_previous.turn >= p_task.max_per_window then
        return null;
    end if;
    v_standing.previous := v_previous;
    v_standing.is_late := false;

    v_completion := next_completion(p_task, p_user, v_standing);
    v_completion.completed_at := p_time;
    v_completion.budget_id := null;
    v_completion.stock_id := null;
    return record_completion(p_user, v_standing, null, v_completion);
end;
$$;

-- Puts turns in the order of time, since a cooldown runs from the last, and counts the tallies again. No window's
-- highest turn falls, so no later reward gets the key of an earlier one.
create or replace function earnest_private.renumber_completions(p_from earnest_private.task_completions)
returns void
language plpgsql
as $$
declare
    v_before integer := (
        select coalesce(max(c.tally), 0) from last_completion(p_from.task_id, p_from.user_id, p_from.period - 1) c
        where c.period < p_from.period
    );
    v_right record;
begin
    for v_right in
        select * from (
            select c.attempt_id, c.turn as old_turn, c.tally as old_tally,
                row_number() over (partition by c.period order by c.completed_at, c.turn) as turn,
                row_number() over (order by c.period, c.completed_at, c.turn) + v_before as tally
            from task_completions c
            where c.task_id = p_from.task_id and c.user_id = p_from.user_id and c.period >= p_from.period
        ) n
        where (n.turn, n.tally) <> (n.old_turn, n.old_tally)
    loop
        -- Negative at first, because the unique index is checked row by row.
        update task_completions c
        set tally = v_right.tally, turn = case when v_right.turn = c.turn then c.turn else -v_right.turn end
        where c.attempt_id = v_right.attempt_id;
    end loop;
    update task_completions c set turn = -c.turn
    where c.task_id = p_from.task_id and c.user_id = p_from.user_id and c.period >= p_from.period and c.turn < 0;
end;
$$;

-- Counts the days after an imported one again. A milestone that this brings to a day already paid has been passed,
-- and is noted so that the user's next completion does not pay it.
create or replace function earnest_private.carry_streak_on(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_from earnest_private.task_completions
)
returns void
language plpgsql
as $$
begin
    update streak_freezes f set used_on = null
    where f.user_id = p_user.id and f.task_id = p_task.id and f.used_on >= p_from.period
        and f.used_on = (select c.period from last_completion(p_task.id, p_user.id, f.used_on) c);
    perform mend_streak(p_user, p_from);

    insert into streak_milestones (user_id, task_id, days, reached_on)
    select c.user_id, c.task_id, c.streak, c.period
    from task_completions c
    where c.task_id = p_task.id and c.user_id = p_user.id and c.period >= p_from.period
        and c.transaction_public_id is not null and has_bonus(p_task, c.streak)
    on conflict do nothing;
end;
$$;
