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
    -- The offsets keep a plan that was made on a few sign-ins from reading them all.
    from (select * from operator_sign_ins s where s.token_digest = own_sign_in() offset 0) s
    cross join lateral (select * from operators o where o.id = s.operator_id offset 0) o
    join earnest.operator_roles r on r.role = o.role::text;
    if not found then
        perform fail('operator_required');
    end if;
end;
$$;

comment on function earnest.get_sign_in is 'The operator whose token the request carries.';
