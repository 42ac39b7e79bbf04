begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-03-25T12:00Z');
select create_currency('PTS', 2), create_currency('GEM', 0), create_task('join', 'PTS', 1);

select is(tests.verdict('set_referral_policy(referrer_amount => 1)'), 'missing_argument', 'an amount needs a currency');
select set_referral_policy('PTS', 5.5, task => 'join');
select is((set_referral_policy(referee_amount => 2)).task, 'join', 'a call keeps what it leaves out');
select is((set_referral_policy(activates_on => 'task')).task, 'join', 'also when it repeats the condition');
select is((p.task collate "default", p.min_earned), (null::text, 30.00), 'another condition drops the task')
from set_referral_policy(activates_on => 'earnings', min_earned => 30) p;
select is((p.task collate "default", p.min_earned), ('join'::text, null::numeric), 'and min_earned')
from set_referral_policy(activates_on => 'task', task => 'join') p;
select is((p.task collate "default", p.referee_amount), (null::text, null::numeric), 'clear removes terms')
from set_referral_policy(clear => '{task, referee_amount}') p;

select is(tests.verdict('set_referral_policy(' || arguments || ')'), error, arguments || ' is ' || error)
from (values
    ($$'XXX'$$, 'unknown_currency'), ($$'GEM'$$, 'amount_too_precise'), ($$task => 'none'$$, 'unknown_task'),
    ('referrer_amount => 0', 'invalid_amount'), ($$referee_amount => 'NaN'$$, 'invalid_amount'),
    ($$budget => 'Infinity'$$, 'invalid_amount'), ('budget => 1e1000', 'limit_exceeded'),
    ($$activates_on => 'whim'$$, 'invalid_argument'), ($$activates_on => 'earnings'$$, 'missing_argument'),
    ('min_earned => 5', 'conflicting_arguments'),
    ($$activates_on => 'joining', task => 'join'$$, 'conflicting_arguments'),
    ($$activates_on => 'joining', min_earned => 5$$, 'conflicting_arguments'),
    ($$budget => 5, clear => '{budget}'$$, 'conflicting_arguments'), ($$clear => '{currency}'$$, 'invalid_argument'),
    ($$clear => '{null}'$$, 'invalid_argument'), ('max_per_hour => 0', 'invalid_argument'),
    ('max_per_day => 2147483647', 'invalid_argument'), ($$new_for => '-1 second'$$, 'invalid_argument'),
    ($$min_time => '178000000 years'$$, 'invalid_argument'), ($$pending_for => '11 years'$$, 'invalid_argument')
) c (arguments, error);
select is(tests.verdict(format('set_referral_policy(commission_percents => %L)', p)), 'invalid_argument',
    p || ' are no commission_percents')
from unnest(array['{}', '{null}', '{-1}', '{NaN}', '{Infinity}', '{60, 41}', '{1, 1, 1, 1}', '{{1}, {1}}',
    '{9e131071, 9e131071}']) p;
select is((set_referral_policy(commission_percents => '[0:1]={10, 5}')).commission_percents[1], 10.0,
    'levels count from one, whatever the array''s bounds');

-- Berlin's clocks go forward on the 29th.
set local timezone = 'Europe/Berlin';
create function pg_temp.seconds_kept(style text) returns numeric language plpgsql as $$
begin
    perform set_config('intervalstyle', style, true);
    return extract(epoch from (earnest.set_referral_policy(new_for => make_interval(days => 6, hours => -24))).new_for);
end;
$$;
select is(pg_temp.seconds_kept(style), 432000.0, 'a duration is kept under the IntervalStyle ' || style)
from unnest('{sql_standard, iso_8601, postgres_verbose, postgres}'::text[]) style;
select upsert_user('ada'), upsert_user('bob'), tests.set_clock('2026-03-30T11:30Z');
select lives_ok($$ select attach_referral('bob', referral_code('ada')) $$, 'a day is 24 hours in any TimeZone');

-- The budget
select activate_referral('bob');
select is(tests.verdict('set_referral_policy(budget => 5)'), 'invalid_argument', 'a budget covers what was paid');
select is((set_referral_policy(budget => 12, referee_amount => 2)).budget_left, 6.5, 'and counts it');
select tests.refer_in_turn('ada', 'cy')::text;
select activate_referral('cy');
select is(tests.points_of('ada', 'cy'), '{11, 0}', 'the referrer is paid first, and the budget is not overdrawn');
select bag_eq($$ select user_ref, amount from referral_rewards where status = 'unpaid' $$, $$ values ('cy', 2) $$,
    'what it had no room for is on record');
select reject_referral((get_referral('cy')).id);
select is((get_referral_policy()).budget_left, 1.0, 'what is taken back does not return to it');
select is((set_referral_policy('GEM', 5)).budget_left, 12.0, 'another currency has a budget of its own');

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
