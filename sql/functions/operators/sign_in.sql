-- The try is counted, and committed, before the password is checked, so guesses sent at once gain nothing.
create or replace function earnest.begin_sign_in(
    operator text,
    out password_hash text,
    out sealed_totp text,
    out read_at timestamptz
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_name text := checked_operator_name(operator);
    v_count sign_in_tries;
begin
    read_at := clock();
    insert into sign_in_tries as t values (digest('operator', v_name), 1, read_at + interval '15 minutes')
    on conflict (name_digest) do update
    set tries = case when t.counted_until > read_at then t.tries + 1 else 1 end,
        counted_until = case when t.counted_until > read_at then t.counted_until else excluded.counted_until end
    returning * into v_count;
    if v_count.tries > 5 then
        perform fail_until('too_many_sign_ins', v_count.counted_until, rfc3339(v_count.counted_until));
    end if;

    select o.password_hash, sealed('operator ' || o.name, o.totp_encrypted) into password_hash, sealed_totp
    from operators o where o.name = v_name and o.disabled_at is null;
    perform audit('operator.last_try', v_name, null, null, null) where found and v_count.tries = 5;
end;
$$;

comment on function earnest.begin_sign_in is
    'For the API: counts a try, of five in 15 minutes for each name, and returns what to check it against. That is '
    'null for a name that cannot sign in.';

create or replace function earnest.finish_sign_in(
    name text,
    password_hash text,
    totp_step bigint,
    out operator text,
    out role text,
    out token text,
    out expires_at timestamptz
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_name text := checked_operator_name(name);
    v_id integer;
begin
    update operators o set last_totp_step = totp_step
    where o.name = v_name and o.password_hash = finish_sign_in.password_hash and o.disabled_at is null
        and o.last_totp_step < totp_step
    returning o.id, o.name, o.role::text into v_id, operator, role;
    if not found then
        perform fail('sign_in_refused');
    end if;

    token := 'earnest_operator_' || random_secret();
    expires_at := clock() + interval '12 hours';
    insert into operator_sign_ins values (hash_token(token), v_id, finish_sign_in.expires_at);
    delete from sign_in_tries t where t.name_digest = digest('operator', v_name);
    perform set_config('earnest.operator', v_name, true);
    perform audit('operator.signed_in', v_name, null, null, null);
end;
$$;

comment on function earnest.finish_sign_in is
    'For the API: returns a token for 12 hours, given the hash that the password matched and the 30 seconds whose code '
    'was given. Those must be later than the last that were accepted.';

create or replace function earnest.get_sign_in(
    out operator text,
    out role text,
    out scopes text[],
    out expires_at timestamptz
)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    select o.name, r.role, r.scopes, s.expires_at into operator, role, scopes, expires_at
    from operator_sign_ins s
    join operators o on o.id = s.operator_id
    join earnest.operator_roles r on r.role = o.role::text
    where s.token_digest = own_sign_in();
    if not found then
        perform fail('operator_required');
    end if;
end;
$$;

comment on function earnest.get_sign_in is 'The operator whose token the request carries.';

create or replace function earnest.sign_out(out operator text)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    operator := (earnest.get_sign_in()).operator;
    delete from operator_sign_ins s where s.token_digest = own_sign_in();
end;
$$;

comment on function earnest.sign_out is 'Ends the sign-in whose token the request carries.';

create or replace function earnest_private.clean_up_sign_ins()
returns integer
language sql
as $$
    select delete_old('operator_sign_ins', 'expires_at < $1', '0')
        + delete_old('sign_in_tries', 'counted_until < $1', '0');
$$;
