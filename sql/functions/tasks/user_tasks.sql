create or replace function earnest.user_tasks(user_ref text, cursor text default null, page_size integer default 100)
returns setof earnest.progress
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return query select * from page_of_progress(find_user(user_ref), cursor, page_size, p_only_shown => false);
end;
$$;

comment on function earnest.user_tasks is
    'A page of the tasks that are not archived, by name, each as task_progress gives it. The cursor is the last task '
    'of the page before.';

create or replace function earnest_private.page_of_progress(
    p_user earnest_private.users,
    p_cursor text,
    p_page_size integer,
    p_only_shown boolean
)
returns setof earnest.progress
language plpgsql stable
as $$
declare
    v_now timestamptz := clock();
    v_task tasks;
begin
    for v_task in
        select * from tasks t
        where t.name > coalesce(p_cursor, '') and t.archived_at is null and (is_shown_to_users(t) or not p_only_shown)
        order by t.name
        limit checked_page_size(p_page_size)
    loop
        return next describe_progress(v_task, p_user, v_now);
    end loop;
end;
$$;
