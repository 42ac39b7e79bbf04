begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select create_currency('PTS', 0), create_task('work', 'PTS', 50, 'daily'),
    create_task('slow', 'PTS', 50, pending_for => '1 hour');
select set_referral_policy('PTS', 100, 7, 'joining', commission_percents => '{10}',
    max_per_hour => 2, max_per_day => 4);

create function pg_temp.joins(referrer text, referee text) returns text language plpgsql as $$
begin
    perform tests.refer_in_turn(referrer, referee);
    perform tests.settle_rewards();
    return tests.referral_state(referee);
end;
$$;

-- Volume
select is(pg_temp.joins('ada', 'a' || n), 'active', 'within max_per_hour, referral ' || n) from generate_series(1, 2) n;
select rotate_referral_code('ada');
select is(pg_temp.joins('ada', 'a3'), 'held: the referrer is past max_per_hour', 'the next is held, by any code');
select is(tests.points_of('ada', 'a3'), '{200, 0}', 'and pays nobody');
select is((activate_referral('a3')).status, 'held', 'activate_referral does not lift a hold');
select tests.settle_rewards('1 hour');
select is(pg_temp.joins('ada', 'a4'), 'active', 'an hour later there is room');
select is(pg_temp.joins('ada', 'a5'), 'held: the referrer is past max_per_day', 'held ones count for the day');
select is(array(select referee::text from list_held_referrals()), '{a3, a5}', 'they are listed oldest first');
select is(array(select referee::text from list_held_referrals((get_referral('a3')).id)), '{a5}', 'in pages');

select pg_temp.joins('bob', 'b1'), pg_temp.joins('bob', 'b2'), erase_user('bob');
select is(pg_temp.joins('bob', 'b3'), 'held: the referrer is past max_per_hour', 'erasure resets no count');

-- The review
select tests.earn('a3', 'work')::text, tests.earn('a5', 'work')::text, tests.settle_rewards('1 hour');
select is(tests.points_of('ada'), '{300}', 'the commissions of a held referral wait');
select is((select (due, scheduled) from queues where queue = 'referrals'), (0::bigint, 2::bigint), 'and are not due');
select approve_referral((get_referral('a3')).id, 'a friend'), approve_referral((get_referral('a3')).id, 'again');
select reject_referral((get_referral('a5')).id, 'a bot'), reject_referral((get_referral('a5')).id, 'again');
select tests.settle_rewards();
select is(tests.points_of('ada', 'a3', 'a5'), '{405, 57, 50}', 'an approval pays all, once, and a rejection nothing');
select is((select due + scheduled from queues where queue = 'referrals'), 0::bigint, 'either empties the queue');
select is(array[tests.referral_state('a3'), tests.referral_state('a5')], '{active: a friend, rejected: a bot}',
    'the first reason is kept');
select is(tests.verdict($$approve_referral((get_referral('a5')).id)$$), 'not_in_review', 'a rejection is for good');

-- Suspension
select upsert_user('cy'), suspend_user('cy');
select is(pg_temp.joins('cy', 'c1'), 'held: one of the two is suspended', 'a suspended referrer''s referral is held');
select is(tests.verdict($$approve_referral((get_referral('c1')).id)$$), 'user_suspended', 'and cannot be approved');
select unsuspend_user('cy'), approve_referral((get_referral('c1')).id);
select is(tests.points_of('cy'), '{100}', 'until the suspension is lifted');
select tests.refer_in_turn('cy', 'c2')::text, suspend_user('c2'), erase_user('c2'), tests.settle_rewards();
select is((select reason from list_held_referrals() where referee is null), 'one of the two is suspended',
    'a suspended referee does not shed the hold by erasure');

-- Someone who was here before
select set_referral_policy(activates_on => 'task');
select upsert_user('first', telegram_id => 7), erase_user('first');
select tests.refer_in_turn('dee', 'second')::text, upsert_user('second', telegram_id => 7);
select is(tests.verdict($$approve_referral((get_referral('second')).id)$$), 'not_in_review', 'pending is not held');
select tests.earn('second', 'work')::text, tests.settle_rewards();
select is(tests.referral_state('second'), 'held: the referee has been here before',
    'linking an old Telegram account only after joining earns no second bonus');
select upsert_user('eve', telegram_id => 8), tests.refer_in_turn('eve', 'twin')::text, move_telegram_id('twin', 8);
select is((activate_referral('twin')).status, 'held', 'nor does taking over the referrer''s own');

-- Speed
select set_referral_policy(min_time => '10 minutes', clear => '{max_per_hour, max_per_day}');
select upsert_user('ready'), tests.earn('ready', 'work')::text;
select tests.refer_in_turn('fay', u)::text from unnest('{quick, ready, pending, calm, told}'::text[]) u;
select tests.earn('quick', 'work')::text, tests.earn('pending', 'slow')::text, activate_referral('told');
select tests.set_clock(earnest_private.clock() + '10 minutes');
select tests.earn('calm', 'work')::text, tests.settle_rewards('2 hours');
select is(tests.referral_state(referee), 'held: it qualified within min_time of joining', 'too quick ' || how)
from (values ('quick', 'though the worker is late'), ('pending', 'though the reward was pending'),
    ('ready', 'by having done the task first'), ('told', 'by the back end''s word')) c (referee, how);
select is(tests.referral_state('calm'), 'active', 'at min_time it is not');

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
