create or replace function earnest.revoke_api_key(name text)
returns void
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    update api_keys k set revoked_at = clock() where k.name = revoke_api_key.name and k.revoked_at is null;
    if not found then
        perform refuse_unknown('unknown_api_key', 'name', name);
    end if;
end;
$$;

comment on function earnest.revoke_api_key is 'Stops an API key, from its next request on. Its name is free again.';
