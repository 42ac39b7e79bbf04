begin;
set local search_path = earnest, public;
select plan(2);

-- When reminders go out, in Berlin's time, if a worker looks every half hour.
create function pg_temp.sent_between(p_from timestamptz, p_to timestamptz) returns text[] language plpgsql as $$
declare
    v_at timestamptz;
    v_times text[] := '{}';
begin
    perform tests.set_clock(p_from), create_reminder('night', '02:30', 'Hi');
    for v_at in select generate_series(p_from, p_to, '30 minutes') loop
        v_times := v_times || array(
            select to_char(v_at at time zone 'Europe/Berlin', 'DD HH24:MI') from unnest(tests.send_unasked(v_at))
        );
    end loop;
    perform stop_reminder('night');
    return v_times;
end $$;

set local timezone = 'Asia/Kathmandu';
do $$ begin perform tests.add_listeners('{bert}', 'Europe/Berlin'); end $$;

select is(pg_temp.sent_between('2026-03-28 00:00Z', '2026-03-30 03:00Z'), '{28 02:30, 29 03:30, 30 02:30}',
    'a time that the clocks skip comes an hour later');
select is(pg_temp.sent_between('2026-10-24 00:00Z', '2026-10-26 03:00Z'), '{24 02:30, 25 02:30, 26 02:30}',
    'a time that the clocks repeat comes once');

select * from finish();
rollback;
