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
