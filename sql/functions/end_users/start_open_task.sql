create or replace function earnest.start_open_task(user_ref text, task text)
returns earnest.task_attempts
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_attempt earnest.task_attempts := earnest.start_task(user_ref, ask_as_user(task));
begin
    perform end_asking();
    return shown_attempt(v_attempt);
end;
$$;

comment on function earnest.start_open_task is 'start_task for a user''s own request.';
