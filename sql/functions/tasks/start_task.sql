create or replace function earnest.start_task(user_ref text, task text)
returns earnest.task_attempts
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := lock_user(user_ref);
    v_task tasks := find_task(task);
    v_now timestamptz := clock();
    v_attempt task_attempts;
begin
    if not has_attempts(v_task) then
        perform fail('task_not_startable', task, v_task.verified_by);
    end if;
    perform open_standing(v_task, v_user, local_day(v_user, v_now), v_now);
    v_attempt := begin_attempt(v_task, v_user, v_now);
    update task_attempts a set asked_at = v_now where a.id = v_attempt.id and a.asked_at < v_now;
    return earnest.get_attempt(v_attempt.public_id);
end;
$$;

comment on function earnest.start_task is
    'Starts an attempt, or returns the one that is active. A link and an ad need this; for a code, a channel and a '
    'review, a claim starts one by itself. In the url, {attempt} stands for its id.';
