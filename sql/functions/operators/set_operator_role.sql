create or replace function earnest.set_operator_role(operator text, role text)
returns earnest.operators
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_role operator_role := checked_role(role);
    v_operator operators := lock_operator(operator);
begin
    if v_role <> v_operator.role then
        update operators o set role = v_role where o.id = v_operator.id;
        -- Only an admin invites.
        delete from operator_invitations i where i.invited_by = 'operator ' || v_operator.name;
    end if;
    return describe_operator(v_operator.name);
end;
$$;

comment on function earnest.set_operator_role is 'Changes an operator''s role, from their next request on.';
