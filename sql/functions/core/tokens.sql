-- All that is stored of a key, a token or a secret that the API checks, and all that the API sends of one.
create or replace function earnest_private.hash_token(p_token text)
returns bytea
language sql stable
as $$
    select sha256(convert_to(p_token, 'UTF8'));
$$;
