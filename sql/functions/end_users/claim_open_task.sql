create or replace function earnest.claim_open_task(user_ref text, task text, idempotency_key text)
returns earnest.claim
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_task tasks := find_task(task);
begin
    -- A task that users are not shown does not exist for them.
    if not v_task.open_to_users then
        perform fail(case when is_shown_to_users(v_task) then 'task_not_open' else 'unknown_task' end, task);
    end if;
    return earnest.claim_task(user_ref, task, idempotency_key);
end;
$$;

comment on function earnest.claim_open_task is
    'claim_task for a user''s own request: only for a task that is open to users.';
