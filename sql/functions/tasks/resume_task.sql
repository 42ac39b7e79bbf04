create or replace function earnest.resume_task(task text)
returns earnest.tasks
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_task tasks := lock_task(task);
begin
    update tasks t set paused_at = null where t.id = v_task.id;
    return describe_task(task);
end;
$$;

comment on function earnest.resume_task is 'Ends a pause. What was missed meanwhile is not made up.';
