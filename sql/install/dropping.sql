-- The installer's own tools, which fingerprints.sql drops again.

-- Whatever bears the name of something installed. pg_depend knows it by its id as a dependent, and by its parts as a
-- dependency. The shape is what CREATE OR REPLACE cannot change about a routine.
create view earnest_private.catalog_objects as
select o.*, i.kind, o.shape <> i.shape as reshaped
from (
    select
        p.pronamespace::regnamespace || '.' || p.proname, p.oid::regprocedure::text, p.oid, array[p.oid],
        concat_ws(' ', pg_get_function_identity_arguments(p.oid), p.pronargdefaults, pg_get_function_result(p.oid))
    from pg_proc p
    where p.pronamespace in ('earnest'::regnamespace, 'earnest_private'::regnamespace)
    union all
    select
        c.relnamespace::regnamespace || '.' || c.relname, c.oid::regclass::text, r.oid,
        array[c.oid, t.oid, t.typarray], null
    from pg_class c
    join pg_rewrite r on r.ev_class = c.oid and r.rulename = '_RETURN'
    join pg_type t on t.oid = c.reltype
    union all
    select n.name, n.name, t.oid, '{}', null
    from pg_trigger t
    join pg_class c on c.oid = t.tgrelid
    cross join format('%s on %s.%s', t.tgname, c.relnamespace::regnamespace, c.relname) n (name)
) o (name, identity, id, parts, shape)
join installed_objects i on i.name = o.name;

-- Earnest's own dependents go first, and the install creates them again. Never with CASCADE, so that a DBA's
-- dependent view stops the install instead of vanishing.
create function earnest_private.drop_object(p_id oid)
returns void
language plpgsql
as $$
declare
    v_object catalog_objects;
begin
    select * into v_object from catalog_objects o where o.id = p_id;
    if found then
        perform drop_object(o.id) from catalog_objects o
        where o.id <> p_id and o.id in (select d.objid from pg_depend d where d.refobjid = any (v_object.parts));
        execute format('drop %s %s', v_object.kind, v_object.identity);
    end if;
end;
$$;

-- Only trying tells whether a view's columns have changed in a way that takes a drop.
create function earnest_private.replace_view(p_name text, p_statement text)
returns void
language plpgsql
as $$
begin
    execute p_statement;
exception when invalid_table_definition then
    perform drop_object(o.id) from catalog_objects o where o.name = p_name;
    execute p_statement;
end;
$$;
