-- What is encrypted leaves the database with the name of its row, to which the encryption is bound. The name is made
-- here from the row itself, so a value that was copied to another row does not open.
create or replace function earnest_private.sealed(p_context text, p_encrypted bytea)
returns text
language sql immutable
as $$
    select pg_catalog.encode(p_encrypted, 'hex') operator(pg_catalog.||) ' ' operator(pg_catalog.||) p_context;
$$;
