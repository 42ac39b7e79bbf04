create or replace view earnest.installation as
select
    i.version,
    i.checksum,
    (select max(m.migration_id) from earnest_private._yoyo_migration m)::text as migration,
    i.installed_at
from earnest_private.installation i;

comment on view earnest.installation is 'The installed version, the checksum of its SQL, and its last migration.';

-- The server words a view by these settings, and differently in each major version.
create or replace function earnest_private.defined_objects()
returns table (name text, fingerprint text, server_major integer)
language sql stable
set search_path = pg_catalog, pg_temp set timezone = 'UTC' set datestyle = 'ISO' set intervalstyle = 'postgres'
set quote_all_identifiers = off
as $$
    select
        p.pronamespace::regnamespace || '.' || p.proname,
        encode(sha256(convert_to(string_agg(
            row(
                p.prosrc, p.proconfig, p.prosecdef, p.provolatile, p.proisstrict, p.proparallel,
                pg_get_function_arguments(p.oid), pg_get_function_result(p.oid)
            )::text,
            '' order by p.oid
        ), 'UTF8')), 'hex'),
        null
    from pg_proc p
    where p.pronamespace in ('earnest'::regnamespace, 'earnest_private'::regnamespace)
    group by 1
    union all
    select
        c.oid::regclass::text,
        encode(sha256(convert_to(concat(pg_get_viewdef(c.oid), c.reloptions), 'UTF8')), 'hex'),
        current_setting('server_version_num')::integer / 10000
    from pg_class c
    where c.relkind = 'v' and c.relnamespace in ('earnest'::regnamespace, 'earnest_private'::regnamespace)
    union all
    select t.tgname || ' on ' || t.tgrelid::regclass, t.tgenabled::text || ' ' || pg_get_triggerdef(t.oid), null
    from pg_trigger t
    join pg_class c on c.oid = t.tgrelid
    where c.relnamespace = 'earnest_private'::regnamespace and not t.tgisinternal;
$$;

create or replace function earnest_private.edited_objects()
returns table (name text, change text)
language sql stable security definer set search_path = earnest_private, pg_temp
as $$
    select i.name, case when d.name is null then 'dropped by hand' else 'edited by hand' end
    from installed_objects i
    left join defined_objects() d on d.name = i.name
    where d.name is null or (d.fingerprint <> i.fingerprint and d.server_major is not distinct from i.server_major)
    order by i.name;
$$;
