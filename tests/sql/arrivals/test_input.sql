begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');

create function pg_temp.batch_with(changes jsonb) returns text language sql as $$
    select format('select tests.report(%L, %L, %L)',
        tests.sample('ada', '2026-06-10T08:00Z'), tests.sample('ada', '2026-06-10T09:00Z') || changes,
        tests.sample('ada', '2026-06-10T10:00Z'));
$$;

select throws_like(pg_temp.batch_with(changes::jsonb), error || ': item 2: ' || words,
    left(changes, 60) || ' is refused by position')
from (values
    ('{"user": null}', 'missing_argument', 'user %'),
    ('{"user": " "}', 'invalid_name', 'user %'),
    ('{"user": {"id": 1}}', 'invalid_argument', 'user %'),
    ('{"kind": null}', 'missing_argument', 'kind %'),
    ('{"kind": "a\nb"}', 'invalid_name', 'kind %'),
    ('{"ref": true}', 'invalid_argument', 'ref %'),
    ('{"valeu": 5}', 'unknown_field', '%valeu%'),
    ('{"value": -1}', 'invalid_argument', 'value %-1%'),
    ('{"value": 1e38}', 'invalid_argument', 'value %'),
    ('{"value": "NaN"}', 'invalid_argument', 'value %NaN%'),
    ('{"value": "Infinity"}', 'invalid_argument', 'value %Infinity%'),
    ('{"value": "1,5"}', 'invalid_argument', 'value %1,5%'),
    ('{"value": "0x10"}', 'invalid_argument', 'value %0x10%'),
    ('{"value": ""}', 'invalid_argument', 'value %'),
    ('{"value": [1]}', 'invalid_argument', 'value %'),
    ('{"occurred_at": null}', 'missing_argument', 'occurred_at %'),
    ('{"occurred_at": "now"}', 'invalid_time', '%now%'),
    ('{"occurred_at": "infinity"}', 'invalid_time', '%infinity%'),
    ('{"occurred_at": "03/04/2026"}', 'invalid_time', '%03/04/2026%'),
    ('{"occurred_at": 1781000000}', 'invalid_time', '%1781000000%'),
    ('{"occurred_at": "2026-02-30T08:00Z"}', 'invalid_time', '%2026-02-30%'),
    ('{"occurred_at": "2026-06-10T25:00"}', 'invalid_time', '%25:00%'),
    ('{"occurred_at": "2026-06-10T08:00+25:00"}', 'invalid_time', '%+25:00%'),
    ('{"occurred_at": "2026-06-10 08:00 CEST"}', 'invalid_time', '%CEST%'),
    ('{"occurred_at": "0000-01-01T00:00Z"}', 'invalid_time', '%0000-01-01%'),
    ('{"occurred_at": "9999-12-31T23:59-12:00"}', 'invalid_time', '%9999-12-31%')
) c (changes, error, words);

select throws_like(pg_temp.batch_with(jsonb_build_object(field, repeat('x', 256))),
    format('limit_exceeded: item 2: %s %%255 characters', field), format('a %s of 256 characters is refused', field))
from unnest('{user, kind, ref, source}'::text[]) field;

select throws_like($$ select tests.report(tests.sample('ada', '2026-06-10'), 'null') $$, 'invalid_argument: item 2: %',
    'an item that is no object is refused by position');
select throws_like(
    $$ select tests.report(tests.sample('ada', '2026-06-10'), tests.sample('ada', '2026-02-30'),
        tests.sample('', 'x')) $$,
    'invalid_time: item 2: %', 'of two bad samples the first is named');
select throws_like(format('select earnest.record_arrivals(%L)', batch),
    'invalid_argument: samples must be a JSON array%',
    format('%L is no batch', batch))
from unnest(array['{}', '"a"', 'null', null]) batch;
select throws_like($$ select earnest.record_arrivals('[]', 'Mars/Olympus') $$, 'invalid_timezone: %',
    'an unknown zone for the batch is refused');

select tests.report(tests.sample('bob', '2026-06-10T08:00Z', 1));
select throws_like(
    $$ select tests.report(tests.sample('cy', '2026-06-10'), tests.sample('bob', '2026-06-10T09:00Z'),
        tests.sample('bob', '2026-06-10T08:00Z', 2), tests.sample('ada', '2026-06-10')) $$,
    'sample_conflict: item 3: %', 'a conflict with a stored sample is refused by position');

-- Limits
create function pg_temp.batch_of(size integer) returns jsonb language sql as $$
    select jsonb_agg(tests.sample('many', '2020-01-01', ref => n::text)) from generate_series(1, size) n;
$$;
select is((earnest.record_arrivals(pg_temp.batch_of(10000))).stored, 10000, 'a batch holds 10,000 samples');
select throws_like('select earnest.record_arrivals(pg_temp.batch_of(10001))', 'limit_exceeded: %10,000%',
    'and no more');

select is(
    tests.report(tests.sample(repeat('u', 255), '2026-06-10', 0, repeat('r', 255), repeat('s', 255), repeat('k', 255))),
    'stored 1, queued 1', 'names of 255 characters and a value of zero are stored');
select throws_like(pg_temp.batch_with(jsonb_build_object('kind', wide, 'source', wide, 'ref', wide)),
    'limit_exceeded: item 2: %', 'names too wide for an index entry are refused by name')
from (select string_agg(chr(131072 + n * 151), '') from generate_series(1, 255) n) w (wide);

select earnest.record_arrivals(
    '[{"user": 42, "kind": "k", "occurred_at": "2026-06-10", "ref": 7, "value": 9007199254740993.000000000000000001},
      {"user": "42", "kind": "k", "occurred_at": "2026-06-10", "ref": "8", "value": "1.5e3"}]');
select bag_eq($$ select ref, value from earnest.samples where user_ref = '42' $$,
    $$ values ('7', 9007199254740993.000000000000000001), ('8', 1500) $$,
    'numbers serve as names and strings as values, exactly');

-- Times
select earnest.upsert_user('berlin', 'Europe/Berlin');
select tests.report(tests.sample('berlin', sent, ref => sent))
from unnest(array[
    '2026-06-09T23:30Z', '2026-06-09t23:30:00.000z', '2026-06-10T05:00+05:30', '2026-06-09 18:30:00 -0500',
    '2026-06-09T20:30-03', '2026-06-10T01:30', '2026-06-10 01:30:00'
]) sent;
select results_eq(
    $$ select occurred_at, local_date, count(*) from earnest.samples where user_ref = 'berlin' group by 1, 2 $$,
    $$ values (timestamptz '2026-06-09T23:30Z', date '2026-06-10', 7::bigint) $$,
    'a time without an offset is in the user''s zone, and every time is filed under the user''s day');

select tests.report(tests.sample('berlin', sent, kind => 'edge', ref => sent))
from unnest(array['2026-01-15', '2026-03-29T02:30', '2026-10-25T02:30']) sent;
select bag_eq($$ select occurred_at, local_date from earnest.samples where kind = 'edge' $$,
    $$ values (timestamptz '2026-01-14T23:00Z', date '2026-01-15'), ('2026-03-29T01:30:00.000001Z', '2026-03-29'),
        ('2026-10-25T01:30Z', '2026-10-25') $$,
    'a bare date is local midnight, and a time that clocks skip or repeat is read as standard time');

select tests.report(tests.sample('zoneless', '2026-06-10T01:30', kind => 'zoned'));
select earnest.record_arrivals(jsonb_build_array(
    tests.sample('tokyo', '2026-06-10T01:30', kind => 'zoned'),
    tests.sample('berlin', '2026-06-10T01:30', kind => 'zoned')
), 'Asia/Tokyo');
select bag_eq(
    $$ select user_ref, timezone, occurred_at, local_date from earnest.samples join earnest.users using (user_ref)
       where kind = 'zoned' $$,
    $$ values ('zoneless', 'UTC', timestamptz '2026-06-10T01:30Z', date '2026-06-10'),
        ('tokyo', 'Asia/Tokyo', '2026-06-09T16:30Z', '2026-06-10'),
        ('berlin', 'Europe/Berlin', '2026-06-09T16:30Z', '2026-06-09') $$,
    'a batch''s zone reads its times and is given to the users it creates, but to no others');

select * from finish();
rollback;
