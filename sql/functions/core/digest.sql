-- The row never changes, so the function may be immutable, and a cached plan holds the salt as a constant.
create or replace function earnest_private.salt()
returns bytea
language sql immutable
as $$
    select s.value from salt s;
$$;

-- 112 bits of a salted SHA-256, as a version 8 UUID. No namespace holds a colon, so no two can collide.
create or replace function earnest_private.digest(p_namespace text, p_value text)
returns uuid
language sql stable
as $$
    select encode(
        set_byte(set_byte(
            substr(sha256(salt() || convert_to(p_namespace || ':' || p_value, 'UTF8')), 1, 16),
            6, 128), 8, 128),
        'hex'
    )::uuid;
$$;

-- 244 bits from the server's strong source of randomness, which setseed() does not reach.
create or replace function earnest_private.random_secret()
returns text
language sql
as $$
    select replace(gen_random_uuid()::text || gen_random_uuid()::text, '-', '');
$$;
