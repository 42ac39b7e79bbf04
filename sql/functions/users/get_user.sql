create or replace function earnest.get_user(user_ref text)
returns earnest.users
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform find_user(user_ref);
    return describe_user(user_ref);
end;
$$;

comment on function earnest.get_user is 'One user.';
