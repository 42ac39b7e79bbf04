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
        perform mend_history(p_user, v_first);
        perform note_passed_milestones(p_task, p_user, v_first.period) where p_task.repeats = 'daily';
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

-- A milestone that an import brings to a day already paid has been passed, so the next completion must not pay it.
create or replace function earnest_private.note_passed_milestones(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_from date
)
returns void
language plpgsql
as $$
begin
    insert into streak_milestones (user_id, task_id, days, reached_on)
    select c.user_id, c.task_id, c.streak, c.period
    from task_completions c
    where c.task_id = p_task.id and c.user_id = p_user.id and c.period >= p_from
        and c.transaction_public_id is not null and has_bonus(p_task, c.streak)
    on conflict do nothing;
end;
$$;
