-- The demo's month passes in seconds. The installer then puts the real clock back.
create or replace function earnest_private.clock() returns timestamptz language sql
as $$ select least(current_setting('demo.now')::timestamptz, clock_timestamp()) $$;

set demo.now = 'infinity';
set timezone = 'UTC';
