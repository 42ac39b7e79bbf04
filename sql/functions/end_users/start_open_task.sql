create or replace function earnest.start_open_task(user_ref text, task text)
returns earnest.task_attempts
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    return shown_attempt(earnest.start_task(user_ref, shown_task(task)));
exception when sqlstate 'EA409' then
    return refuse_as_locked(user_ref, task)::earnest.task_attempts;
end;
$$;

comment on function earnest.start_open_task is 'start_task for a user''s own request.';
