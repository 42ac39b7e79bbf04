-- Over HTTP only an operator manages keys, so that a key which leaks cannot make another.

create or replace function earnest.list_keys()
returns setof earnest.api_keys
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform require_admin();
    return query select * from earnest.api_keys k order by k.revoked_at desc, k.name;
end;
$$;

comment on function earnest.list_keys is 'The view api_keys, for an admin who has signed in.';

create or replace function earnest.add_key(name text, scopes text[] default null, out key text)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform require_admin();
    key := earnest.create_api_key(name, scopes);
end;
$$;

comment on function earnest.add_key is 'create_api_key, for an admin who has signed in.';

create or replace function earnest.remove_key(name text, out revoked text)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform require_admin();
    perform earnest.revoke_api_key(name);
    revoked := name;
end;
$$;

comment on function earnest.remove_key is 'revoke_api_key, for an admin who has signed in.';
