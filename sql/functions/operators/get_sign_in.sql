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
