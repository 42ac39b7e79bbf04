begin;
select * from no_plan();

select has_index('earnest_private', 'job_runs', 'uq_job_runs_key', '{job, run_key}'::name[]);
select index_is_unique('earnest_private', 'job_runs', 'uq_job_runs_key');

create temporary view cleanup as select * from earnest.jobs where job = 'arrival-reaction-cleanup';
create temporary view cleanup_status as select ok, detail from earnest.status where item = 'arrival-reaction-cleanup';

create function pg_temp.clean_up_at(now timestamptz) returns integer language sql as $$
    select tests.set_clock(now);
    select earnest.run_step('arrival-reaction-cleanup');
$$;

select results_eq('select every, run_key from cleanup', $$ values (interval '1 day', null::timestamptz) $$,
    'a job is listed before its first run');
select is((select detail from cleanup_status), 'never run', 'and the status says that it has had none');

select tests.walk('ada', '2026-06-01T06:00Z', 1), tests.walk('bob', '2026-06-01T12:00Z', 1),
    tests.walk('cy', '2026-06-03T12:00Z', 1);

select is(pg_temp.clean_up_at('2026-06-15T07:00Z'), 1, 'a job that is due runs');
select tests.drain('arrival-reaction-cleanup');
select results_eq('select run_key, finished_at, rows_handled from cleanup',
    $$ values (timestamptz '2026-06-15Z', timestamptz '2026-06-15T07:00Z', 1::bigint) $$, 'its run is on record');
select results_eq('table cleanup_status', $$ values (true, 'last run 2026-06-15 07:00:00 UTC, 1 rows') $$,
    'and in the status');
select is(pg_temp.clean_up_at('2026-06-15T23:59:59Z'), 0,
    'it runs once per run key, though there is more to do by now');
select is(pg_temp.clean_up_at('2026-06-16T00:00Z'), 1, 'and again for the next');
select tests.drain('arrival-reaction-cleanup');

select tests.set_clock('2026-06-21T15:00Z');
select is((select ok from cleanup_status), false, 'the status calls for attention when runs are missed');
select is(earnest.run_step('arrival-reaction-cleanup'), 1, 'a missed run is made up as soon as anyone looks');
select tests.drain('arrival-reaction-cleanup');
select is((select ok from cleanup_status), true, 'which puts the status right');

-- Several batches
select tests.report(variadic array_agg(tests.sample('ada', '2026-06-21', kind => 'k' || n)))
from generate_series(1, 1200) n;
select cmp_ok(earnest.run_step('arrivals'), '<', 1200, 'a step takes one batch at a time');
select tests.drain();
select cmp_ok(pg_temp.clean_up_at('2026-07-10T00:00Z'), '<', 1200, 'so does a job');
select is((select detail from cleanup_status), 'running', 'whose run stays open');
select tests.drain('arrival-reaction-cleanup');
select results_eq('select rows_handled, finished_at is not null from cleanup', 'values (1200::bigint, true)',
    'until its batches have handled every row');

-- Failure
select tests.walk('ada', '2026-07-10T00:00Z', 1);
select tests.plant_fault('delete', 'arrival_reactions');
select is(pg_temp.clean_up_at('2026-08-01T00:00Z'), 0, 'a job that fails does not raise');
select results_eq('select failures, last_error, finished_at from cleanup',
    $$ values (1, 'planted fault', null::timestamptz) $$,
    'its error is on record');
select results_eq('table cleanup_status', $$ values (false, 'failing: planted fault') $$, 'and in the status');
select tests.drain('arrival-reaction-cleanup');
select is((select failures from cleanup), 1, 'it is not tried again at once');
select pg_temp.clean_up_at(timestamptz '2026-08-01T00:00Z' + n * interval '2 minutes')::text
from generate_series(1, 9) n;
select tests.drain('arrival-reaction-cleanup');
select is((select failures from cleanup), 10, 'but after a pause, however often it has failed');
select tests.remove_fault('arrival_reactions');
select is(pg_temp.clean_up_at('2026-08-01T00:20Z'), 1, 'once the fault is gone, the same run does its work');
select tests.drain('arrival-reaction-cleanup');
select is((select ok from cleanup_status), true, 'and the status is right again');

select tests.set_clock('2026-09-20T00:00Z'), tests.drain('job-run-cleanup');
select bag_eq($$ select run_key from earnest_private.job_runs where job = 'arrival-reaction-cleanup' $$,
    '{2026-07-10Z, 2026-08-01Z}'::timestamptz[], 'runs are forgotten after 90 days');

select * from finish();
rollback;
