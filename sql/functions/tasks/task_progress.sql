create or replace function earnest.task_progress(user_ref text, task text)
returns earnest.progress
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return describe_progress(find_user(user_ref), find_task(task), clock());
end;
$$;

comment on function earnest.task_progress is
    'Where a user stands in a task''s current window. The state is "not_started", "open", "completed" or '
    '"budget_exhausted"; opens_at says when a task that is not open will be.';

create or replace function earnest_private.describe_progress(
    p_user earnest_private.users,
    p_task earnest_private.tasks,
    p_now timestamptz
)
returns earnest.progress
language plpgsql stable
as $$
declare
    v_today date := local_day(p_user, p_now);
    v_period date := period_of(p_task.repeats, v_today);
    v_standing task_completions := standing_completion(p_task, p_user, v_period, p_now);
    v_state text := case
        when v_today < p_task.starts_on then 'not_started'
        when v_standing.attempt_id is not null then 'completed'
        when (select t.budget_left < t.amount from earnest.tasks t where t.task = p_task.name) then 'budget_exhausted'
        else 'open'
    end;
begin
    return row(
        p_task.name, v_state, p_task.currency, p_task.amount, p_task.repeats,
        nullif(v_period, '-infinity'), nullif(period_after(p_task.repeats, v_period) - 1, 'infinity'),
        p_task.arrival_kind,
        case when p_task.arrival_kind is not null then window_total(p_task, p_user, v_period, p_now) end,
        p_task.min_total, v_standing.completed_at,
        case v_state
            when 'not_started' then day_starts_at(p_user, p_task.starts_on)
            when 'completed' then opens_again_at(p_task, p_user, v_standing)
        end,
        p_task.open_to_users
    )::earnest.progress;
end;
$$;
