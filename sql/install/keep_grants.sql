-- Dropping a function or a view drops what a DBA has granted on it. Note those grants, for restore_grants.sql.
with column_grants as materialized (
    select c.attrelid, c.attacl, c.attname from pg_attribute c where c.attacl is not null
)
select set_config('earnest.kept_grants', coalesce(jsonb_agg(g), '[]')::text, true) is not null as grants_noted
from (
    select
        replace(o.kind, 'view', 'table') as kind, o.name, a.privilege_type || l.columns as privilege,
        a.grantee::regrole::text as grantee, a.is_grantable
    from catalog_objects o
    join (
        select p.oid, p.proacl, '' from pg_proc p
        union all
        select c.oid, c.relacl, '' from pg_class c
        union all
        select c.attrelid, c.attacl, format(' (%I)', c.attname) from column_grants c
    ) l (id, acl, columns) on l.id = o.parts[1]
    cross join aclexplode(l.acl) a
    -- A right to an overload made by hand is no right to the function whose name it took.
    where a.grantee not in (0, quote_ident(current_user)::regrole) and o.reshaped is not true
) g;
