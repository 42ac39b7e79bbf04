create or replace function earnest.shown_tasks(user_ref text, cursor text default null, page_size integer default 100)
returns setof earnest.progress
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_progress earnest.progress;
begin
    for v_progress in select * from page_of_progress(find_user(user_ref), cursor, page_size, p_only_shown => true) loop
        if v_progress.waits_for is not null then
            v_progress.waits_for := only_shown(v_progress.waits_for);
        end if;
        return next v_progress;
    end loop;
end;
$$;

comment on function earnest.shown_tasks is
    'user_tasks for the user''s own eyes: without the tasks that the back end verifies, not even in waits_for.';
