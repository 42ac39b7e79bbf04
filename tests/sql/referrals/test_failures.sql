begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select create_currency('PTS', 0), create_task('work', 'PTS', 100), create_task('bad', 'PTS', 130),
    create_task('slow', 'PTS', 100, pending_for => '1 hour');
select set_referral_policy('PTS', null, null, 'joining', commission_percents => '{10, 10}', budget => 9999,
    clear => '{max_per_hour}');
select tests.refer_in_turn('top', 'ada')::text;
select count(tests.refer_in_turn('ada', 'u' || n))::text from generate_series(1, 40) n;
select tests.settle_rewards();

select tests.plant_fault('insert', 'referral_rewards', 'new.amount = 13 and new.level = 2');
select count(tests.earn('u' || n, case n when 5 then 'bad' else 'work' end))::text from generate_series(1, 40) n;
select tests.settle_rewards();
select is(tests.points_of('ada', 'top'), '{390, 390}', 'a row that fails pays no level, and the rest go on');
select tests.settle_rewards(make_interval(secs => s)) from unnest('{1, 4, 16, 64}'::integer[]) s;
select bag_eq('select queue, user_ref, failures, last_error from set_aside_rows',
    $$ values ('referrals', 'u5', 5, 'planted fault') $$, 'after five tries it is set aside with its error');
select tests.remove_fault('referral_rewards');
select is(retry_set_aside(), 1, 'it can be put back');
select tests.settle_rewards();
select is(tests.points_of('ada', 'top'), '{403, 403}', 'and is then paid once');

select tests.earn('u1', 'slow')::text, tests.plant_fault('delete', 'pending_postings');
select tests.settle_rewards(make_interval(secs => s)) from unnest('{3600, 1, 4, 16, 64, 1}'::integer[]) s;
select tests.set_clock(earnest_private.clock() + '10 seconds');
select is(run_step('referrals'), 0, 'the step does not spin on a reward whose posting was set aside');
select tests.remove_fault('pending_postings'), retry_set_aside()::text, tests.settle_rewards('1 minute');
select is(tests.points_of('ada'), '{413}', 'and pays its commission once it is posted');

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
