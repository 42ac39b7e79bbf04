begin;
select * from no_plan();
select tests.set_clock('2026-06-08T09:00Z'), earnest.create_currency('PTS', 0);
select earnest.upsert_user(u)::text from unnest('{ann, bob, cy, dee}'::text[]) u;
select earnest.create_task('in', 'PTS', 1, 'daily')::text;
create function pg_temp.report(who text, at timestamptz, value integer, source text default null)
returns text
language sql
as $$
    select earnest.record_arrivals(jsonb_build_array(jsonb_build_object(
        'user', who, 'kind', 'steps', 'occurred_at', at, 'value', value, 'source', source
    )))::text;
$$;

select earnest.attach_referral('dee', earnest.referral_code('cy'))::text;
select earnest.create_leaderboard('friends', 'referrals', period => 'daily')::text;
select earnest.create_leaderboard('steps', 'samples', period => 'daily', arrival_kind => 'steps',
    settles_after => '3 days')::text;
select earnest.claim_task(u, 'in', 'a')::text from unnest('{ann, bob, dee}'::text[]) u;

select earnest.set_sample_kind('steps', 'max')::text;
select pg_temp.report('ann', '2026-06-08T07:00Z', 100, 'watch');
select pg_temp.report('bob', '2026-06-08T07:10Z', 100, 'watch');
select pg_temp.report('ann', '2026-06-08T08:00Z', 5, 'phone');
select is(tests.fresh_standings('steps'), '1 ann 100, 2 bob 100', 'a source that adds nothing does not lose a tie');

select tests.set_clock('2026-06-09T09:00Z'), earnest.run_step('referrals'), earnest.refresh_leaderboard('friends');
select is(array[tests.standings('friends', '2026-06-08'), tests.standings('friends')], '{1 cy 1, ""}',
    'a referral counts for when it qualified, however late the worker comes');
select earnest.claim_task(u, 'in', 'b')::text from unnest('{ann, bob}'::text[]) u;

select tests.set_clock('2026-06-10T09:00Z'), earnest.claim_task('ann', 'in', 'c');
select pg_temp.report('cy', '2026-06-08T06:00Z', 500), earnest.refresh_leaderboard('steps');
select is(tests.standings('steps', '2026-06-08'), '1 cy 500, 2 ann 100, 3 bob 100',
    'every unsettled period is kept fresh');

select earnest.create_leaderboard(p, 'streak', period => p)::text from unnest('{weekly, all_time}'::text[]) p;
select is(tests.standings('weekly'), '1 ann 3, 2 bob 2, 3 dee 1', 'the longest streak leads');
select earnest.claw_back(c.transaction_id)::text from earnest.task_completions c where c.user_ref = 'ann';
select is(tests.fresh_standings(b), '1 bob 2, 2 dee 1', 'until its rewards are taken back: ' || b)
from unnest('{weekly, all_time}'::text[]) b;

select earnest.upsert_user('west', timezone => 'America/Los_Angeles')::text;
select tests.set_clock('2026-06-20T20:00Z'), pg_temp.report('west', '2026-06-20T20:00Z', 1);
select earnest.run_step('arrivals')::text;
select tests.set_clock('2026-06-21T03:00Z'), pg_temp.report('west', '2026-06-21T03:00Z', 1);
select earnest.run_step('arrivals')::text;
select earnest.run_step('activity-rollup')::text;
select is(array(select active_users from earnest.users_by_day('2026-06-20', '2026-06-21')), '{1, 1}',
    'a user whose one day spans two reporting days is active on both');

select * from finish();
rollback;
