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

create or replace function earnest_private.clean_up_sign_ins()
returns integer
language sql
as $$
    select delete_old('operator_sign_ins', 'expires_at < $1', '0')
        + delete_old('sign_in_tries', 'counted_until < $1', '0');
$$;
