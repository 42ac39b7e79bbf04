create or replace function earnest.create_api_key(name text, scopes text[] default null)
returns text
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_key text := 'earnest_' || random_secret();
    v_scopes text[] := array(
        select distinct checked_choice('scope', s, 'read', 'users', 'arrivals', 'postings',
            'claims', 'messages', 'telegram', 'reviews', 'payouts', 'metrics', 'admin')
        from unnest(coalesce(scopes, '{read, users, arrivals, postings, claims}')) s
        order by 1
    );
begin
    if cardinality(v_scopes) = 0 then
        perform fail('missing_argument', 'a scope');
    end if;
    insert into api_keys (name, key_digest, scopes, created_at)
    values (checked_name('name', name), hash_token(v_key), v_scopes, clock());
    return v_key;
exception when unique_violation then
    return fail('api_key_exists', name);
end;
$$;

comment on function earnest.create_api_key is
    'Makes an API key and returns it, this once. The scopes default to a back end''s: read, users, arrivals, postings '
    'and claims. The scope messages sends them, telegram forwards updates, reviews judges proofs, referrals and '
    'withdrawals and claws back, payouts makes and marks them, and admin allows everything.';
