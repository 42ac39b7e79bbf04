-- Each token comes as its SHA-256. The API hashes the password and checks the TOTP code, between these calls.

create or replace function earnest.accept_invitation(
    invitation_digest bytea,
    out operator text,
    out enrollment text,
    out expires_at timestamptz
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_now timestamptz := clock();
begin
    enrollment := 'earnest_enrollment_' || random_secret();
    update operator_invitations i
    set invitation_digest = null, enrollment_digest = hash_token(enrollment),
        expires_at = v_now + interval '30 minutes'
    where i.invitation_digest = accept_invitation.invitation_digest and i.expires_at > v_now
    returning (select o.name from operators o where o.id = i.operator_id), i.expires_at into operator, expires_at;
    if not found then
        perform fail('invalid_invitation');
    end if;
end;
$$;

comment on function earnest.accept_invitation is
    'For the API: uses up an invitation, and returns a token with which to enroll in the next half hour.';

create or replace function earnest.read_enrollment(
    enrollment_digest bytea,
    out operator text,
    out expires_at timestamptz,
    out read_at timestamptz
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    read_at := clock();
    select o.name, i.expires_at into operator, expires_at
    from operator_invitations i join operators o on o.id = i.operator_id
    where i.enrollment_digest = read_enrollment.enrollment_digest and i.expires_at > read_at;
    if not found then
        perform fail('invalid_invitation');
    end if;
end;
$$;

comment on function earnest.read_enrollment is 'For the API: who is enrolling, and the time to check their code by.';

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
