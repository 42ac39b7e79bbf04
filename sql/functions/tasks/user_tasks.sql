create or replace function earnest.user_tasks(user_ref text, cursor text default null, page_size integer default 100)
returns setof earnest.progress
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_now timestamptz := clock();
    v_task tasks;
begin
    for v_task in
        select * from tasks t where t.name > coalesce(cursor, '') order by t.name limit checked_page_size(page_size)
    loop
        return next describe_progress(v_user, v_task, v_now);
    end loop;
end;
$$;

comment on function earnest.user_tasks is
    'A page of tasks by name, each as task_progress gives it. The cursor is the last task of the page before.';
