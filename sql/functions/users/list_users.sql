create or replace function earnest.list_users(cursor text default null, page_size integer default 100)
returns setof earnest.users
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return query
    select * from earnest.users u
    where u.user_ref > coalesce(cursor, '')
    order by u.user_ref
    limit checked_page_size(page_size);
end;
$$;

comment on function earnest.list_users is
    'A page of users by name. The cursor is the last user_ref of the page before.';
