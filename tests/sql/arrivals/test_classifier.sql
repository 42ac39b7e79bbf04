begin;
select * from no_plan();

-- What becomes of one sample of a new user: its counts, and whether the worker marks it.
create function pg_temp.fate(zone text, now timestamptz, occurred_at text) returns text language plpgsql as $$
declare
    v_user text := gen_random_uuid();
    v_counts text;
begin
    perform tests.set_clock(now), earnest.upsert_user(v_user, zone);
    v_counts := tests.report(tests.sample(v_user, occurred_at));
    perform tests.drain();
    return case (v_counts, cardinality(tests.marked_days(v_user)))::text
        when '("stored 1, queued 1",1)' then 'salient'
        when '("stored 1, historical 1",0)' then 'historical'
        when '("stored 1, future 1",0)' then 'future'
        else format('%s, marked on %s', v_counts, tests.marked_days(v_user))
    end;
end;
$$;

select is(pg_temp.fate(zone, now::timestamptz, occurred_at), fate, format('%s is %s', what, fate))
from (values
    ('a sample of yesterday, a day of 23 hours,', 'Europe/Berlin', '2026-03-29T22:30Z', '2026-03-29T12:00Z', 'salient'),
    ('a sample of the day before one of 23 hours',
        'Europe/Berlin', '2026-03-29T22:30Z', '2026-03-28T22:59Z', 'historical'),
    ('a sample of yesterday, late on a day of 25 hours,',
        'Europe/Berlin', '2026-10-25T22:30Z', '2026-10-24T12:00Z', 'salient'),
    ('a sample of yesterday in UTC, but of the day before in Auckland,',
        'Pacific/Auckland', '2026-07-14T22:30Z', '2026-07-13T00:00Z', 'historical'),
    ('a sample of yesterday in Honolulu, but of the day before in UTC,',
        'Pacific/Honolulu', '2026-07-15T05:00Z', '2026-07-13T11:00Z', 'salient'),
    ('the first moment of yesterday', 'Asia/Kathmandu', '2026-06-10T18:14:59Z', '2026-06-09T00:00', 'salient'),
    ('the moment before yesterday', 'Asia/Kathmandu', '2026-06-09T18:15Z', '2026-06-08T23:59:59.999999', 'historical'),
    ('a sample five minutes ahead', 'UTC', '2026-06-10T12:00Z', '2026-06-10T12:05Z', 'salient'),
    ('a sample a moment further ahead', 'UTC', '2026-06-10T12:00Z', '2026-06-10T12:05:00.000001Z', 'future'),
    ('a sample two minutes ahead, but of tomorrow,', 'UTC', '2026-06-10T23:59Z', '2026-06-11T00:01Z', 'future')
) c (what, zone, now, occurred_at, fate);

select tests.set_clock('2026-06-10T12:00Z');

select is(tests.report(tests.sample('ada', '2026-06-13T12:00Z'), tests.sample('ada', '2026-06-10T11:00Z')),
    'stored 2, future 1, queued 1', 'each sample of a batch is judged alone');
select tests.drain();
select results_eq($$ select occurred_at from earnest.arrival_reactions where user_ref = 'ada' $$,
    $$ values (timestamptz '2026-06-10T11:00Z') $$,
    'a fresh sample reacts, though its batch holds one three days ahead');

create temporary view todays_samples as
select array_agg(tests.sample('bob', format('2026-06-10T08:00:00.%sZ', 100 + n), n,
    case when n % 2 = 0 then n::text end)) as batch
from generate_series(1, 500) n;
select is(tests.report(variadic batch), 'stored 500, queued 500', 'today''s samples are queued') from todays_samples;
select is((select due from earnest.queues where queue = 'arrivals'), 500::bigint,
    'in the transaction that stores them');
select tests.drain();
select is(tests.report(variadic batch), 'duplicate 500', 'sent again, they are duplicates') from todays_samples;
select is(earnest.run_step('arrivals'), 0, 'a device that sends today''s samples again queues nothing');

select is(
    tests.report(variadic array_agg(tests.sample('cy', to_char(date '2026-06-08' - n, 'YYYY-MM-DD'), 1, n::text))),
    'stored 3650, historical 3650', 'ten years of history are stored')
from generate_series(0, 3649) n;
select is(tests.report(tests.sample('cy', '2026-06-10T08:00Z', 2, '5')), 'revised 1, historical 1',
    'a revision is judged by the day its sample is filed under');
select is(earnest.run_step('arrivals'), 0, 'history queues nothing');

select * from finish();
rollback;
