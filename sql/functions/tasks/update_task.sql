create or replace function earnest.update_task(task text, open_to_users boolean default null)
returns earnest.tasks
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_task tasks := find_task(task);
begin
    update tasks t set open_to_users = coalesce(update_task.open_to_users, t.open_to_users) where t.id = v_task.id;
    return (select t from earnest.tasks t where t.task = v_task.name);
end;
$$;

comment on function earnest.update_task is 'Opens a task to claims by users themselves, or closes it.';
