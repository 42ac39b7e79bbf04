create or replace function earnest.archive_task(task text)
returns earnest.tasks
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_task tasks := find_task(task);
begin
    update tasks t set archived_at = coalesce(t.archived_at, clock()) where t.id = v_task.id;
    return describe_task(task);
end;
$$;

comment on function earnest.archive_task is
    'Closes a task for good, and takes it off users'' lists. What it paid stays, and other tasks stop requiring it.';
