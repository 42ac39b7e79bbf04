create or replace function earnest.disable_operator(operator text)
returns earnest.operators
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_operator operators := lock_operator(operator);
begin
    if v_operator.disabled_at is null then
        update operators o set disabled_at = clock(), password_hash = null, totp_encrypted = null
        where o.id = v_operator.id;
        delete from operator_sign_ins s where s.operator_id = v_operator.id;
        delete from operator_invitations i
        where i.operator_id = v_operator.id or i.invited_by = 'operator ' || v_operator.name;
        perform announce_operator('operator.disabled', v_operator.name);
    end if;
    return describe_operator(v_operator.name);
end;
$$;

comment on function earnest.disable_operator is
    'Ends an operator''s sign-ins and the invitations they have sent, and forgets their password and TOTP secret. A '
    'new invitation brings them back.';
