begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');

select tests.report(
    tests.sample('ada', '2026-06-09T08:00Z', 3000, source => 'watch'),
    tests.sample('ada', '2026-06-09T09:00Z', 3000, source => 'watch'),
    tests.sample('ada', '2026-06-09T09:00Z', 5000, source => 'phone'),
    tests.sample('ada', '2026-06-10T08:00Z', 100, source => 'watch'),
    tests.sample('ada', '2026-06-10T08:00Z', 200),
    tests.sample('ada', '2026-06-10T08:00Z', 7, kind => 'sleep', source => 'watch'),
    tests.sample('ada', '2026-06-10T08:00Z', 1, kind => 'sleep', source => 'phone'),
    tests.sample('bob', '2026-06-10T08:00Z', 9999));

create temporary view totals as select * from earnest.daily_totals('ada', 'steps');
select results_eq('table totals', $$ values (date '2026-06-09', 11000.0), ('2026-06-10', 300) $$,
    'sources are summed by default');

select earnest.set_sample_kind('steps', 'max');
select results_eq('table totals', $$ values (date '2026-06-09', 6000.0), ('2026-06-10', 200) $$,
    'by "max", each day counts the source with the largest sum');
select is((select total from earnest.daily_totals('ada', 'sleep')), 8.0, 'other kinds are still summed');

select earnest.set_sample_kind('steps', 'sum');
select results_eq('table totals', $$ values (date '2026-06-09', 11000.0), ('2026-06-10', 300) $$,
    'a kind can be set back');
select results_eq($$ select kind collate "default", combine_sources from earnest.sample_kinds $$,
    $$ values ('steps', 'sum') $$, 'the view shows the latest setting');
select throws_like($$ select earnest.set_sample_kind('steps', 'avg') $$, 'invalid_argument: %sum, max%',
    'another way to combine is refused');

select tests.report(tests.sample('cy', '2026-06-10T12:05Z', 1), tests.sample('cy', '2026-06-10T18:00Z', 10));
select is((select total from earnest.daily_totals('cy', 'steps')), 1.0, 'a future sample is in no total');
select tests.set_clock('2026-06-10T18:00Z');
select is((select total from earnest.daily_totals('cy', 'steps')), 11.0, 'until its time comes');

select tests.report(tests.sample('dee', '2026-05-11'), tests.sample('dee', '2026-05-12'),
    tests.sample('dee', '2026-05-13'));
select results_eq($$ select local_date from earnest.daily_totals('dee', 'steps') $$,
    '{2026-05-12, 2026-05-13}'::date[], 'totals are of the last 30 days by default');
select results_eq($$ select local_date from earnest.daily_totals('dee', 'steps', '2026-05-11', '2026-05-12') $$,
    '{2026-05-11, 2026-05-12}'::date[], 'a span includes both its ends');
select throws_like($$ select earnest.daily_totals('dee', 'steps', '2020-01-01') $$, 'limit_exceeded: %1,000 days',
    'a span has a limit');

-- Listing
select tests.report(
    tests.sample('eve', '2026-06-09T08:00Z', 1), tests.sample('eve', '2026-06-10T08:00Z', 2),
    tests.sample('eve', '2026-06-10T08:00Z', 3, source => 'watch'), tests.sample('eve', '2026-06-10T08:00Z', 4, 'a'),
    tests.sample('eve', '2026-06-10T08:00Z', 5, 'é "b"'), tests.sample('eve', '2026-06-10T08:00:00.000001Z', 6),
    tests.sample('eve', '2026-06-10T08:00Z', 7, 'gone'), tests.sample('eve', '2026-06-10T08:00Z', 8, kind => 'sleep'));
select earnest.retract_sample('eve', 'steps', 'gone')::text;
select results_eq(
    $$ with recursive pages as (
        select value, cursor from earnest.list_samples('eve', 'steps', page_size => 1)
        union all
        select n.value, n.cursor from pages p, earnest.list_samples('eve', 'steps', p.cursor, 1) n
    ) select value from pages limit 10 $$,
    '{6, 5, 4, 3, 2, 1}'::numeric[], 'pages list each sample once, newest first, though several share a time');
select throws_like(format($$ select earnest.list_samples('eve', 'steps', %L) $$, cursor), 'invalid_cursor: %',
    format('%L is no cursor', cursor))
from unnest(array['', 'zz', 'ff', '5b5d']) cursor;
select throws_like($$ select earnest.list_samples('eve', 'steps', page_size => 1001) $$, 'limit_exceeded: %1,000%',
    'a page has a limit');

select throws_like(format('select earnest.%s', call), 'unknown_user: %', call || ' is refused')
from unnest(array[$$list_samples('nobody', 'steps')$$, $$daily_totals('nobody', 'steps')$$,
    $$just_in('nobody')$$]) call;

select * from finish();
rollback;
