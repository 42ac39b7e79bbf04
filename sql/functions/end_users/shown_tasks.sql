create or replace function earnest.shown_tasks(user_ref text, cursor text default null, page_size integer default 100)
returns setof earnest.progress
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return query select * from page_of_progress(find_user(user_ref), cursor, page_size, p_only_shown => true);
end;
$$;

comment on function earnest.shown_tasks is
    'user_tasks for the user''s own eyes: the tasks that are open to users, and those that arrivals complete.';

create or replace function earnest_private.is_shown_to_users(p_task earnest_private.tasks)
returns boolean
language sql immutable
as $$
    select p_task.open_to_users or p_task.arrival_kind is not null;
$$;
