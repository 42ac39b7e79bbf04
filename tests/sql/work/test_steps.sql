begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select earnest.create_currency('PTS', 0);
select earnest.create_task('walk', 'PTS', 10, 'daily', arrival_kind => 'steps');

select is(earnest.run_step(name), 0, name || ' finds nothing to do in a new installation') from earnest.steps;
select is_empty('select * from earnest.jobs where finished_at is null or failures > 0', 'and every job finishes');
select throws_like($$ select earnest.run_step('clock') $$, 'unknown_step: %', 'only a listed step can be run');
select throws_like('select earnest.run_step(null)', 'missing_argument: %', 'a step needs a name');

create temporary view arrivals as select due, scheduled, set_aside from earnest.queues where queue = 'arrivals';

-- One bad row
select tests.report(variadic array_agg(tests.sample('u' || n, '2026-06-10T11:00Z'))) from generate_series(1, 500) n;
select tests.plant_fault('insert', 'task_completions', 'new.user_id = ' || id)
from earnest_private.users where user_ref = 'u137';
select tests.drain();
select results_eq(
    $$ select (select count(*) from earnest.arrival_reactions), (select sum(amount) from earnest.transactions) $$,
    'values (499::bigint, 4990.0)', 'when one row of 500 raises, the other 499 finish, each paid once');
select is(earnest.balance('u137', 'PTS'), 0.0, 'the row that raised leaves nothing half done');
select is((select a::text from arrivals a), '(0,1,0)', 'it waits for another try');

create function pg_temp.seconds_of_tries(start timestamptz) returns setof integer language plpgsql as $$
begin
    for v_second in 1..200 loop
        perform tests.set_clock(start + v_second * interval '1 second');
        if earnest.run_step('arrivals') > 0 then
            return next v_second;
        end if;
    end loop;
end;
$$;
select results_eq($$ select pg_temp.seconds_of_tries('2026-06-10T12:00Z') $$, array[1, 5, 21, 85],
    'the tries back off, and end');
select bag_eq('select queue, user_ref, failures, last_error from earnest.set_aside_rows',
    $$ values ('arrivals', 'u137', 5, 'planted fault') $$, 'a row that keeps failing is set aside with its error');
select is((select a::text from arrivals a), '(0,0,1)', 'and counted as such');
select bag_eq($$ select item, detail from earnest.status where section = 'set aside' and not ok $$,
    $$ values ('arrivals', '1 rows; see earnest.set_aside_rows') $$, 'the status calls for attention');

select is(earnest.retry_set_aside(), 1, 'a retry puts the row back');
select tests.drain();
select is((select a::text from arrivals a), '(0,1,0)', 'with all its tries');
select is(earnest.retry_set_aside(), 0, 'a row that is only waiting is not retried');
select count(*)::text from pg_temp.seconds_of_tries('2026-06-10T13:00Z');

select tests.remove_fault('task_completions');
select tests.walk('u137', '2026-06-15T12:00Z', 1);
select is(tests.paid_windows('u137', 'walk'), '{2026-06-15}',
    'a row set aside does not hold up its user''s later ones');
select earnest.retry_set_aside()::text, tests.drain();
select is(array[tests.marked_days('u137'), tests.paid_windows('u137', 'walk')],
    '{{2026-06-10, 2026-06-15}, {2026-06-10, 2026-06-15}}',
    'retried days later, it is marked and paid for its own day');
select is_empty('table earnest.set_aside_rows', 'and is set aside no more');

-- The same for pending postings
select earnest.grant_reward('u' || n, 'PTS', 100 + n, 'k' || n, post_at => '2026-06-15T13:00Z')
from generate_series(1, 3) n;
select earnest.grant_reward('u4', 'PTS', 1, 'untimed', pending => true);
select tests.plant_fault('insert', 'ledger_entries', 'new.amount = 102');
select tests.set_clock(timestamptz '2026-06-15T13:00Z' + n * interval '2 minutes'), tests.drain('pending-postings')
from generate_series(0, 4) n;
select bag_eq('select queue, user_ref, last_error from earnest.set_aside_rows',
    $$ values ('pending-postings', 'u2', 'planted fault') $$, 'a posting that keeps failing is set aside');
select is(earnest.balance('u3', 'PTS'), 113.0, 'while those behind it are posted');
select tests.remove_fault('ledger_entries');
select is(earnest.retry_set_aside(), 1, 'a retry leaves a posting with no set time alone');
select tests.drain('pending-postings');
select is(earnest.balance('u2', 'PTS'), 112.0, 'and posts the one that had failed');

select is_empty('select * from earnest.reconcile()', 'all of this reconciles');

select * from finish();
rollback;
