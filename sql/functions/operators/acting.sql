-- Null unless the token is that of a sign-in that still holds.
create or replace function earnest_private.signed_in(p_token_digest bytea)
returns earnest_private.operators
language plpgsql
as $$
begin
    return (
        select o from operators o
        where o.disabled_at is null and o.id = (
            select s.operator_id from operator_sign_ins s
            where s.token_digest = p_token_digest and s.expires_at > clock()
        )
    );
end;
$$;

create or replace function earnest_private.authorize_operator(p_token_digest bytea, p_scope text)
returns boolean
language plpgsql
as $$
declare
    v_operator operators := signed_in(p_token_digest);
begin
    if v_operator.id is null then
        perform fail('unauthorized');
    elsif not exists (
        select from earnest.operator_roles r where r.role = v_operator.role::text and p_scope = any (r.scopes)
    ) then
        perform fail('role_too_low', v_operator.name, v_operator.role::text, p_scope);
    end if;
    perform set_config('earnest.sign_in', encode(p_token_digest, 'hex'), true);
    return set_config('earnest.operator', v_operator.name, true) is not null;
end;
$$;

create or replace function earnest_private.own_sign_in()
returns bytea
language sql stable
as $$
    select decode(substring(current_setting('earnest.sign_in', true) from '^[0-9a-f]{64}$'), 'hex');
$$;

-- The person behind a call, for what takes two. Unlike actor(), no setting or SET ROLE makes one person another:
-- an operator is known by their token, and anyone else by their login.
create or replace function earnest_private.acting_person()
returns text
language plpgsql
as $$
begin
    if own_sign_in() is not null then
        return 'operator ' || coalesce((signed_in(own_sign_in())).name, fail('unauthorized'));
    elsif current_setting('earnest.api_key', true) <> '' then
        return fail('operator_required');
    end if;
    return 'login ' || session_user;
end;
$$;

create or replace function earnest_private.require_admin()
returns text
language sql
as $$
    select fail('operator_required') where (signed_in(own_sign_in())).role is distinct from 'admin';
$$;
