create or replace function earnest.shown_streaks(user_ref text)
returns setof earnest.streak
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return query select s.* from earnest.streaks(user_ref) s where is_shown_to_users(find_task(s.task));
end;
$$;

comment on function earnest.shown_streaks is
    'streaks for the user''s own eyes: without the tasks that the back end verifies.';
