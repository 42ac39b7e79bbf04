-- Over HTTP only an operator manages keys, so that a key which leaks cannot make another.
create or replace function earnest.add_key(name text, scopes text[] default null, out key text)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform require_admin();
    key := earnest.create_api_key(name, scopes);
end;
$$;

comment on function earnest.add_key is 'create_api_key, for an admin who has signed in.';
