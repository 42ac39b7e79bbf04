create or replace function earnest.start_open_task(user_ref text, task text)
returns earnest.task_attempts
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    return shown_attempt(earnest.start_task(user_ref, ask_as_user(task)));
end;
$$;

comment on function earnest.start_open_task is 'start_task for a user''s own request.';
