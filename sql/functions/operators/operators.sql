create or replace view earnest.operators as
select
    o.name as operator,
    o.role::text,
    case
        when o.disabled_at is not null then 'disabled'
        when o.enrolled_at is not null then 'active'
        when i.expires_at > earnest_private.clock() then 'invited'
        else 'expired'
    end as state,
    o.created_at,
    o.enrolled_at,
    o.disabled_at
from earnest_private.operators o
left join earnest_private.operator_invitations i on i.operator_id = o.id;

comment on view earnest.operators is
    'Everyone who runs the programme, or was invited to: "invited", "expired", "active" or "disabled".';

-- No role posts, reports samples or claims, so that changing a balance by hand takes a correction.
create or replace view earnest.operator_roles (role, scopes) as
values
    ('viewer', '{read}'::text[]),
    ('reviewer', '{read, reviews}'),
    ('admin', '{read, reviews, users, messages, payouts, admin}');

comment on view earnest.operator_roles is 'The scopes of each role. Unlike a key''s, "admin" includes no other.';

create or replace function earnest_private.checked_operator_name(p_name text)
returns text
language sql
as $$
    select lower(btrim(checked_name('operator', p_name)) collate "C");
$$;

create or replace function earnest_private.checked_role(p_role text)
returns earnest_private.operator_role
language sql
as $$
    select checked_choice('role', p_role, variadic enum_range(null::operator_role)::text[])::operator_role;
$$;

create or replace function earnest_private.lock_operator(p_name text)
returns earnest_private.operators
language plpgsql
as $$
declare
    v_name text := checked_operator_name(p_name);
    v_operator operators;
begin
    select * into v_operator from operators o where o.name = v_name for no key update;
    if not found then
        perform fail('unknown_operator', v_name);
    end if;
    return v_operator;
end;
$$;

create or replace function earnest_private.describe_operator(p_name text)
returns earnest.operators
language sql
as $$
    select * from earnest.operators o where o.operator = p_name;
$$;

create or replace function earnest_private.announce_operator(p_type text, p_name text)
returns void
language sql
as $$
    select emit_event(p_type, gen_random_uuid()::text, null, jsonb_build_object(
        'operator', o.operator, 'role', o.role, 'actor', actor()
    ))
    from describe_operator(p_name) o;
$$;
