-- A code is typed by people, so its case and the space around it do not count. No refusal repeats a secret.
create or replace function earnest_private.task_secret_digest(p_verified_by text, p_secret text)
returns uuid
language plpgsql strict
as $$
begin
    if p_verified_by = 'postback' and length(p_secret) not between 16 and 255
        or length(btrim(p_secret, E' \t\r\n')) not between 1 and 255 then
        perform fail('invalid_argument', 'secret', 'up to 255 characters, and for postbacks at least 16', '...');
    end if;
    return case p_verified_by when 'code' then code_digest(p_secret)
        else postback_digest(hash_token(p_secret)) end;
end;
$$;

create or replace function earnest_private.code_digest(p_code text)
returns uuid
language sql stable
as $$
    select digest('task code', lower(btrim(p_code, E' \t\r\n')));
$$;

create or replace function earnest_private.postback_digest(p_secret_sha256 bytea)
returns uuid
language sql stable
as $$
    select digest('postback secret', encode(p_secret_sha256, 'hex'));
$$;
