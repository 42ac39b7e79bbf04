create or replace function earnest.enroll_operator(
    enrollment_digest bytea,
    password_hash text,
    totp_encrypted bytea,
    totp_step bigint,
    out operator text,
    out role text,
    out token text,
    out expires_at timestamptz
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_operator operators := lock_operator((earnest.read_enrollment(enrollment_digest)).operator);
begin
    if totp_step is null then
        perform fail('wrong_totp_code');
    elsif starts_with(password_hash, '$argon2id$') is not true or totp_encrypted is null then
        perform fail('missing_argument', 'an Argon2id hash, with an encrypted TOTP secret,');
    end if;
    delete from operator_invitations i where i.enrollment_digest = enroll_operator.enrollment_digest;
    if not found then
        perform fail('invalid_invitation');
    end if;

    perform set_config('earnest.operator', v_operator.name, true);
    update operators o
    set password_hash = enroll_operator.password_hash, totp_encrypted = enroll_operator.totp_encrypted,
        enrolled_at = clock()
    where o.id = v_operator.id;
    select * into operator, role, token, expires_at
    from earnest.finish_sign_in(v_operator.name, password_hash, totp_step);
    perform announce_operator('operator.enrolled', v_operator.name);
end;
$$;

comment on function earnest.enroll_operator is
    'For the API: stores a new operator''s password and TOTP secret, and signs them in. totp_step is null if their '
    'code was wrong.';
