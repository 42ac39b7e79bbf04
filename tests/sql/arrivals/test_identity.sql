begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');

select results_eq(
    $$ select stored, users_created from earnest.record_arrivals(
        '[{"user": "ada", "kind": "login", "occurred_at": "2026-06-10T08:00Z"},
          {"user": "ada", "kind": "login", "occurred_at": "2026-06-10T09:00Z", "value": null,
           "ref": "", "source": ""}]') $$,
    'values (2, 1)', 'an unknown user is created, and counted once');
select results_eq(
    $$ select value, ref, source from earnest.samples where user_ref = 'ada' $$,
    'values (1.0, null, null), (1.0, null, null)', 'value defaults to 1, and an empty ref or source is none');
select is((earnest.record_arrivals('[]'))::text, '(0,0,0,0,0,0,0)', 'an empty batch counts nothing');

-- With a ref
select is(tests.report(tests.sample('bob', '2026-06-10T08:00Z', 100, 'a')), 'stored 1, queued 1',
    'a new sample is stored');
select is(tests.report(tests.sample('bob', '2026-06-10T10:00+02:00', 100.00, 'a')), 'duplicate 1',
    'the same time and value, spelt otherwise, are a duplicate');
select is(tests.report(tests.sample('bob', '2026-06-10T08:00Z', 150, 'a')), 'revised 1, queued 1',
    'another value revises the sample');
select is(tests.report(tests.sample('bob', '2026-06-01T08:00Z', 150, 'a')), 'revised 1, queued 1',
    'another time revises the sample');
select results_eq(
    $$ select occurred_at, local_date, value, revisions from earnest.samples where user_ref = 'bob' $$,
    $$ values (timestamptz '2026-06-01T08:00Z', date '2026-06-10', 150.0, 2) $$,
    'a revised sample keeps the local day it was filed under');
select is(
    tests.report(
        tests.sample('cy', '2026-06-10T08:00Z', 1, 'a'), tests.sample('bob', '2026-06-10T08:00Z', 1, 'A'),
        tests.sample('bob', '2026-06-10T08:00Z', 1, 'a', source => 'watch'),
        tests.sample('bob', '2026-06-10T08:00Z', 1, 'a', kind => 'sleep'), tests.sample('bob', '2026-06-10T08:00Z', 1)),
    'stored 5, queued 5', 'another user, ref, source or kind, or no ref, makes another sample');

-- Without one
select tests.report(tests.sample('dee', '2026-06-10T08:00Z', 100));
select is(tests.report(tests.sample('dee', '2026-06-10T08:00Z', 100)), 'duplicate 1',
    'without a ref, the same value at the same time is a duplicate');
select throws_ok($$ select tests.report(tests.sample('dee', '2026-06-10T08:00Z', 101)) $$, 'EA301',
    $$sample_conflict: item 1: the 'steps' sample of 'dee' at 2026-06-10T08:00:00Z has the value 100, not 101$$,
    'without a ref, another value at the same time is refused');
select is(tests.report(tests.sample('dee', '2026-06-10T08:00:00.000001Z', 101)), 'stored 1, queued 1',
    'a microsecond later is another sample');

create function pg_temp.hint_of(statement text) returns text language plpgsql as $$
declare
    v_hint text;
begin
    execute statement;
    return null;
exception when others then
    get stacked diagnostics v_hint = pg_exception_hint;
    return v_hint;
end;
$$;
select alike(pg_temp.hint_of($$ select tests.report(tests.sample('dee', '2026-06-10T08:00Z', 101)) $$), 'Send a ref%',
    'the refusal hints at sending refs');

-- Repeats within a batch
select is(
    tests.report(
        tests.sample('eve', '2026-06-10T08:00Z', 1, 'a'), tests.sample('eve', '2026-06-10T08:00Z', 1, 'a'),
        tests.sample('eve', '2026-06-09T08:00Z', 3, 'a'), tests.sample('eve', '2026-06-09T08:00Z', 2, 'a')),
    'stored 1, revised 2, duplicate 1, queued 3', 'each repeat within a batch is counted as if sent alone');
select results_eq(
    $$ select local_date, value from earnest.samples where user_ref = 'eve' $$, $$ values (date '2026-06-10', 2.0) $$,
    'the first mention files the sample and the last gives its value');
select throws_like(
    $$ select tests.report(tests.sample('eve', '2026-06-10T09:00Z', 1), tests.sample('eve', '2026-06-10T09:00Z', 1),
        tests.sample('eve', '2026-06-10T09:00Z', 2)) $$,
    'sample_conflict: item 3: %', 'a conflict within a batch names the later mention');

select is(
    tests.report(
        tests.sample('dee', '2026-06-10T08:00Z', 100), tests.sample('eve', '2026-06-09T08:00Z', 9, 'a'),
        tests.sample('fay', '2026-06-10T08:00Z'), tests.sample('fay', '2020-01-01T08:00Z'),
        tests.sample('fay', '2030-01-01T08:00Z')),
    'stored 3, revised 1, duplicate 1, historical 1, future 1, queued 2',
    'stored, revised and duplicate add up to the batch, with historical and future among the first two');
select is(tests.report(tests.sample('fay', '2020-01-01T08:00Z'), tests.sample('fay', '2030-01-01T08:00Z')),
    'duplicate 2', 'a duplicate is neither historical nor future');

-- Retraction
select tests.report(
    tests.sample('gus', '2026-06-10T08:00Z', 1, 'a'), tests.sample('gus', '2026-06-10T08:00Z', 10, 'a', 'watch'),
    tests.sample('gus', '2026-06-10T08:00Z', 100), tests.sample('gus', '2026-06-10T09:00Z', 1000));
select is(earnest.retract_sample('gus', 'steps', 'a'), '2026-06-10T12:00Z', 'a sample is retracted by its ref');
select is(earnest.retract_sample('gus', 'steps', occurred_at => '2026-06-10T08:00Z'), '2026-06-10T12:00Z',
    'a sample without a ref is retracted by its time');
select bag_eq($$ select value from earnest.samples where user_ref = 'gus' $$, array[10, 1000],
    'only the samples named are gone');
select is(
    tests.report(
        tests.sample('gus', '2026-06-10T08:00Z', 1, 'a'), tests.sample('gus', '2026-06-10T08:30Z', 2, 'a'),
        tests.sample('gus', '2026-06-10T08:00Z', 100)),
    'duplicate 3', 'a resend of a retracted sample, changed or not, is a duplicate');
select is((select total from earnest.daily_totals('gus', 'steps')), 1010.0, 'and does not revive it');
select throws_like($$ select tests.report(tests.sample('gus', '2026-06-10T08:00Z', 99)) $$, 'sample_conflict: %',
    'another value for a retracted sample without a ref is refused, not dropped');

select tests.set_clock('2026-06-10T13:00Z');
select is(earnest.retract_sample('gus', 'steps', 'a'), '2026-06-10T12:00Z', 'retracting again gives the first time');
select throws_like($$ select earnest.retract_sample('gus', 'steps', 'a', source => 'phone') $$, 'unknown_sample: %',
    'a sample that was never sent cannot be retracted');
select throws_like($$ select earnest.retract_sample('gus', 'steps') $$, 'missing_argument: %',
    'a retraction needs a ref or a time');
select throws_like($$ select earnest.retract_sample('nobody', 'steps', 'a') $$, 'unknown_user: %',
    'a retraction creates no user');

select * from finish();
rollback;
