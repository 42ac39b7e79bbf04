-- The only source of time. Tests replace this function; no setting can move it.
-- It is volatile, so read it into a variable before comparing an indexed column with it.
create or replace function earnest_private.clock()
returns timestamptz
language sql
as $$
    select pg_catalog.clock_timestamp();
$$;

-- For messages, which must not depend on the connection's TimeZone or DateStyle.
create or replace function earnest_private.rfc3339(p_time timestamptz)
returns text
language sql stable
as $$
    select (to_jsonb(p_time at time zone 'UTC') #>> '{}') || 'Z';
$$;
