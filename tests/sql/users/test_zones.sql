begin;
set local search_path = earnest, public;
select plan(25);

-- The user's day, as a sample taken at that time shows it.
create function pg_temp.day_at(p_user text, p_now timestamptz) returns date language plpgsql as $$
begin
    perform tests.set_clock(p_now);
    perform record_arrivals(jsonb_build_array(jsonb_build_object('user', p_user, 'kind', 'steps', 'occurred_at',
        p_now)));
    return (select local_date from samples where user_ref = p_user and occurred_at = p_now);
end $$;

select is((upsert_user('any', zone)).timezone, zone, zone || ' is a zone')
from unnest('{UTC,America/Port-au-Prince,America/Argentina/Buenos_Aires,Etc/GMT-14,Etc/GMT+12}'::text[]) zone;
select is(timezone, 'Europe/Berlin', 'a zone is stored in its proper case') from upsert_user('any', 'europe/berlin');
select throws_like(format($$select upsert_user('any', %L)$$, zone), 'invalid_timezone: %',
    quote_literal(zone) || ' is refused')
from unnest('{"",Mars/Olympus,Europe,EST,+02:00,UTC+3,3,localtime,Etc/GMT+13}'::text[]) zone;

set local timezone = 'Asia/Tokyo';
do $$ begin perform upsert_user('any', 'Europe/Paris'); end $$;
select is(current_setting('timezone'), 'Asia/Tokyo', 'the zone of the connection is left alone');

select is(pg_temp.day_at('ann', '2026-05-01 20:00Z'), '2026-05-01', 'a user without a zone lives in UTC');
do $$ begin perform upsert_user('ann', 'Pacific/Auckland'); end $$;
select is(pg_temp.day_at('ann', '2026-05-01 20:01Z'), '2026-05-02', 'the first zone applies at once');

do $$ begin perform upsert_user('east', 'America/Los_Angeles'), upsert_user('east', 'Pacific/Auckland'); end $$;
select is(pg_temp.day_at('east', '2026-05-02 06:59Z'), '2026-05-01',
    'moving east opens no day before the current one ends');
select is(pg_temp.day_at('east', '2026-05-02 07:00Z'), '2026-05-02', 'then the new zone rules');
select is(pg_temp.day_at('east', '2026-05-02 12:00Z'), '2026-05-03', 'with its own midnight');

do $$ begin perform upsert_user('west', 'Pacific/Auckland'), upsert_user('west', 'America/Los_Angeles'); end $$;
select is(pg_temp.day_at('west', '2026-05-02 12:01Z'), '2026-05-03', 'moving west does not go back a day');
select is(pg_temp.day_at('west', '2026-05-04 06:59Z'), '2026-05-03', 'the day lasts until it ends in the new zone');
select is(pg_temp.day_at('west', '2026-05-04 07:00Z'), '2026-05-04', 'and no longer');

do $$ begin
    perform upsert_user('hopper', zone)
    from unnest('{America/Los_Angeles,Pacific/Kiritimati,Europe/London,Pacific/Kiritimati}'::text[]) zone;
end $$;
select is(pg_temp.day_at('hopper', '2026-05-05 06:59Z'), '2026-05-04',
    'several moves in a day open no day early either');

select * from finish();
rollback;
