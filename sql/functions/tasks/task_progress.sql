create or replace function earnest.task_progress(user_ref text, task text)
returns earnest.progress
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return describe_progress(find_task(task), find_user(user_ref), clock());
end;
$$;

comment on function earnest.task_progress is
    'Where a user stands in a task''s current window. The state is "open", "started", "verifying", "completed", '
    '"cooling_down", "locked", "not_started", "ended", "paused", "archived", "sold_out" or "budget_exhausted"; '
    'opens_at says when a task that is not open will be.';

create or replace function earnest_private.describe_progress(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_now timestamptz
)
returns earnest.progress
language plpgsql stable
as $$
declare
    v_today date := local_day(p_user, p_now);
    v_period date := period_of(p_task.repeats, v_today);
    v_standing task_standing := standing(p_task, p_user, v_today, p_now);
    v_attempt task_attempts;
begin
    if has_attempts(p_task) then
        select * into v_attempt from task_attempts a
        where a.user_id = p_user.id and a.task_id = p_task.id and a.state = 'active'
            and (a.expires_at <= p_now) is not true;
    end if;
    return row(
        p_task.name,
        case
            when v_attempt.submitted_at is not null then 'verifying'
            when v_standing.state <> 'open' then v_standing.state
            else coalesce(shortage(p_task), case when v_attempt.id is null then 'open' else 'started' end)
        end,
        p_task.verified_by, p_task.description, p_task.currency, p_task.amount, p_task.repeats,
        nullif(v_period, '-infinity'), nullif(period_after(p_task.repeats, v_period) - 1, 'infinity'),
        p_task.arrival_kind,
        -- A one-time task's window is the user's whole history, which is not worth adding up once it has paid.
        case when p_task.arrival_kind is not null and (p_task.repeats <> 'once' or v_standing.turns = 0)
            then window_total(p_task, p_user, v_period, p_now) end,
        p_task.min_total, v_standing.completions,
        case when p_task.repeats = 'daily' then current_streak(p_user, v_standing.previous, v_today) end,
        case when v_standing.state = 'locked' then unmet_requirements(p_task, p_user) end,
        v_attempt.public_id, case when v_standing.turns > 0 then v_standing.completed_at end, v_standing.opens_at
    )::earnest.progress;
end;
$$;
