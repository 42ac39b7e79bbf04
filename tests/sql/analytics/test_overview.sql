begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock((select installed_at from installation));
select create_currency('PTS', 0), tests.fund_users('ann'), tests.roll_up();

create function pg_temp.runs_after(wait interval) returns bigint language sql as $$
    select tests.payout_clock_on(wait), tests.drain('reconciliation');
    select count(*) from reconciliations;
$$;
create function pg_temp.gauge(p_name text, p_labels jsonb default '{}') returns numeric language sql as $$
    select value from metrics where name = 'earnest_' || p_name and labels = p_labels;
$$;

select is(pg_temp.runs_after('59 minutes'), 0::bigint, 'a new installation is not reconciled at once');
select is((overview()).problems, null, 'which is not the same as healthy');
select is(pg_temp.runs_after('1 minute'), 1::bigint, 'but after an hour');
select is(pg_temp.runs_after('23 hours'), 1::bigint, 'and not again that day');
select is(pg_temp.gauge('reconciliation_age_seconds'), 23 * 3600.0, 'its age is a gauge');
select is((overview()).problems, 0, 'the overview shows the outcome');

insert into earnest_private.analytics_rollup_runs select date '2020-01-01' + n, 'PTS', 1 from generate_series(1, 25) n;
select is(pg_temp.runs_after('240 hours'), 2::bigint, 'missed days are made up by one run');
select is((problems, jsonb_array_length(examples), examples #>> '{0, problem}')::text, '(25,20,wrong_rollup)',
    'it counts every problem, and keeps 20') from overview();
select is(pg_temp.gauge('reconciliation_problems'), 25.0, 'the gauge counts them too');
select is(pg_temp.runs_after('2161 hours'), 1::bigint, 'runs are kept for 90 days');

select set_withdrawal_policy('PTS'), tests.ask_to_withdraw('ann', 10), configure(hold_payouts => true);
select create_task('photo', 'PTS', 1, verified_by => 'review'), tests.prove('ann', 'photo', 'here');
select create_task('quiz', 'PTS', 1, verified_by => 'code', secret => 'word'), start_task('ann', 'quiz');
select set_referral_policy('PTS', activates_on => 'back_end'), tests.refer_in_turn('ann', 'bob', 'cy');
select suspend_user('cy'), activate_referral('cy'), request_correction('ann', 'PTS', 1, 'a typo', 'k');
select is((withdrawals, referrals, proofs, corrections, hold_payouts, hold_effects, rollups_behind)::text,
    '(1,1,1,1,t,f,f)', 'the overview counts what waits for an operator') from overview();
select is(pg_temp.gauge('open_withdrawals', '{"status": "pending"}'), 1.0, 'open withdrawals are a gauge');

select tests.pay_out_by('crypto_pay', 'CASH'), configure(hold_payouts => false), tests.cash_out('dee', 101, 'CASH');
select tests.call_provider('unknown');
select is(array[(overview()).unknown_payouts, pg_temp.gauge('unknown_payouts')], '{1, 1}', 'so is an unknown payout');

select tests.report(tests.sample('ann', earnest_private.clock()::text)), tests.payout_clock_on('6 minutes');
select is(
    array[
        pg_temp.gauge('queue_due_rows', '{"queue": "arrivals"}'),
        pg_temp.gauge('queue_oldest_due_seconds', '{"queue": "arrivals"}'), pg_temp.gauge('rollup_lag_seconds')
    ],
    '{1, 360, 360}', 'what no worker has taken grows older'
);
select ok(pg_temp.gauge('job_late_seconds', '{"job": "activity-rollup"}') > 2400 * 3600, 'a job that is due is late');
select tests.roll_up();
select is(array[pg_temp.gauge('job_late_seconds', '{"job": "activity-rollup"}'), pg_temp.gauge('rollup_lag_seconds')],
    '{0, 0}', 'until it has run');

select * from finish();
rollback;
