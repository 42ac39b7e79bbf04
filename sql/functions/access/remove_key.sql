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
