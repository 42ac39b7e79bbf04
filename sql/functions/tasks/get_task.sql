create or replace function earnest.get_task(task text)
returns earnest.tasks
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return describe_task((find_task(task)).name);
end;
$$;

comment on function earnest.get_task is 'One task.';
