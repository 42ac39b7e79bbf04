-- Dropping a function or a view drops what a DBA has granted on it. Note those grants, for restore_grants.sql.
select set_config('earnest.kept_grants', coalesce(jsonb_agg(g), '[]')::text, true) is not null as grants_noted
from (
    select o.kind, o.name, a.privilege_type as privilege, a.grantee::regrole::text as grantee, a.is_grantable
    from (
        select 'routine', p.pronamespace::regnamespace || '.' || quote_ident(p.proname), p.proacl, p.proowner
        from pg_proc p where p.pronamespace = 'earnest'::regnamespace
        union all
        select 'table', 'earnest.' || quote_ident(c.relname), c.relacl, c.relowner
        from pg_class c where c.relnamespace = 'earnest'::regnamespace and c.relkind = 'v'
    ) o (kind, name, acl, owner)
    cross join aclexplode(o.acl) a
    where a.grantee not in (0, o.owner) and o.name in (select i.name from installed_objects i)
) g;
