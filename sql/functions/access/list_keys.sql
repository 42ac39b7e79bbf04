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
