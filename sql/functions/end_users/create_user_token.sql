create or replace function earnest.create_user_token(
    user_ref text,
    lifetime_seconds integer default 900,
    out token text,
    out expires_at timestamptz
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_seconds float8 := checked_range('lifetime_seconds', coalesce(lifetime_seconds, 900), 1, 86400);
begin
    token := 'earnest_user_' || random_secret();
    expires_at := clock() + v_seconds * interval '1 second';
    insert into user_tokens values (hash_token(token), v_user.id, create_user_token.expires_at);
end;
$$;

comment on function earnest.create_user_token is
    'A token with which that user''s own device can call /v1/me, for up to a day. Only its hash is stored.';

create or replace function earnest_private.clean_up_user_tokens()
returns integer
language sql
as $$
    select delete_old('user_tokens', 'expires_at < $1', '0');
$$;
