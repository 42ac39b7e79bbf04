create or replace function earnest.invite_operator(
    operator text,
    role text,
    lasts interval default null,
    out invitation text,
    out expires_at timestamptz
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_inviter text := acting_person();
    v_name text := checked_operator_name(operator);
    v_seconds float8 := checked_range(
        'lasts, in seconds,', extract(epoch from checked_duration('lasts', coalesce(lasts, '72 hours')))::bigint,
        1, 30 * 86400
    );
    v_id integer;
begin
    if own_sign_in() is not null then
        -- Whoever disables or demotes the inviter at this moment must either see this invitation or prevent it.
        update operators o set last_totp_step = o.last_totp_step
        where 'operator ' || o.name = v_inviter and o.role = 'admin' and o.disabled_at is null;
        perform fail('unauthorized') where not found;
    end if;

    insert into operators as o (name, role, created_at) values (v_name, checked_role(role), clock())
    on conflict on constraint uq_operators_name do update
    set role = excluded.role, password_hash = null, totp_encrypted = null, last_totp_step = 0, enrolled_at = null,
        disabled_at = null
    where o.enrolled_at is null or o.disabled_at is not null
    returning o.id into v_id;
    if not found then
        perform fail('operator_exists', v_name);
    end if;

    invitation := 'earnest_invitation_' || random_secret();
    expires_at := clock() + v_seconds * interval '1 second';
    delete from operator_sign_ins s where s.operator_id = v_id;
    delete from operator_invitations i where i.operator_id = v_id;
    insert into operator_invitations (operator_id, invited_by, invitation_digest, expires_at)
    values (v_id, v_inviter, hash_token(invitation), invite_operator.expires_at);
    perform audit('operator.invited', v_name, null, null, jsonb_build_object(
        'role', role, 'expires_at', rfc3339(expires_at)
    ));
    perform announce_operator('operator.invited', v_name);
end;
$$;

comment on function earnest.invite_operator is
    'Returns a token with which one person can enroll as a "viewer", "reviewer" or "admin", for 72 hours unless lasts '
    'says otherwise. It replaces any earlier invitation. An operator who has enrolled must be disabled first.';
