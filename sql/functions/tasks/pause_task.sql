create or replace function earnest.pause_task(task text)
returns earnest.tasks
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_task tasks := lock_task(task);
begin
    update tasks t set paused_at = coalesce(t.paused_at, clock()) where t.id = v_task.id;
    return describe_task(task);
end;
$$;

comment on function earnest.pause_task is 'Stops a task from paying, also for attempts that are under way.';
