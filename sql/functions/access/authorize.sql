-- It takes the key's SHA-256, so that a server that logs statements logs no key.
create or replace function earnest.authorize(key_digest bytea, scope text)
returns boolean
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_key api_keys;
begin
    select * into v_key from api_keys k where k.key_digest = authorize.key_digest and k.revoked_at is null;
    if not found then
        return authorize_operator(key_digest, scope);
    elsif not v_key.scopes && array[scope, 'admin'] then
        perform fail('forbidden', v_key.name, scope);
    end if;
    return set_config('earnest.api_key', v_key.name, true) is not null;
end;
$$;

comment on function earnest.authorize is
    'For the API: refuses a key or an operator''s sign-in that lacks the scope, and otherwise names it as the actor of '
    'this transaction.';
