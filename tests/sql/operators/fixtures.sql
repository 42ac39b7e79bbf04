create function tests.sha(token text)
returns bytea
language sql
as $$
    select sha256(convert_to(token, 'UTF8'));
$$;

-- The rest of the transaction is a request with this key or token, as the API would let it in. Null is psql again.
create function tests.act_as(token text, scope text default 'read')
returns void
language plpgsql
as $$
begin
    perform set_config('earnest.' || s, '', true) from unnest('{sign_in, operator, api_key}'::text[]) s;
    perform earnest.authorize(tests.sha(token), scope) where token is not null;
end;
$$;

-- Returns the token of their first sign-in. Their password's hash is "$argon2id$", and the last step they used is 1.
create function tests.enroll(operator text, role text default 'admin')
returns text
language plpgsql
as $$
declare
    v_invitation text := (earnest.invite_operator(operator, role)).invitation;
    v_enrollment text := (earnest.accept_invitation(tests.sha(v_invitation))).enrollment;
    v_token text := (earnest.enroll_operator(tests.sha(v_enrollment), '$argon2id$', '\x5ec2e7', 1)).token;
begin
    perform tests.act_as(null);
    return v_token;
end;
$$;
