create or replace function earnest.shown_tasks(user_ref text, cursor text default null, page_size integer default 100)
returns setof earnest.progress
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return query select * from page_of_progress(find_user(user_ref), cursor, page_size, p_only_shown => true);
end;
$$;

comment on function earnest.shown_tasks is
    'user_tasks for the user''s own eyes: without the tasks that the back end verifies.';

create or replace function earnest_private.is_shown_to_users(p_task earnest_private.tasks)
returns boolean
language sql immutable
as $$
    select p_task.verified_by <> 'back_end';
$$;

-- A task that users are not shown does not exist for them.
create or replace function earnest_private.shown_task(p_name text)
returns text
language sql
as $$
    select case when is_shown_to_users(find_task(p_name)) then p_name else fail('unknown_task', p_name) end;
$$;
