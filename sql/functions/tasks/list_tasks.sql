create or replace function earnest.list_tasks(cursor text default null, page_size integer default 100)
returns setof earnest.tasks
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return query
    select * from earnest.tasks t
    where t.task > coalesce(cursor, '')
    order by t.task
    limit checked_page_size(page_size);
end;
$$;

comment on function earnest.list_tasks is 'A page of tasks by name. The cursor is the last task of the page before.';
