begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select create_currency('PTS', 0), create_currency('GEM', 0);
select create_task('one', 'PTS', 10), create_task('two', 'PTS', 10), create_task('gem', 'GEM', 99),
    create_task('slow', 'PTS', 10, pending_for => '1 hour');
select set_referral_policy('PTS', 100, 7);

-- Any task
select tests.refer_in_turn('ada', 'bob')::text, grant_reward('bob', 'PTS', 1, 'gift'), tests.settle_rewards();
select is(tests.referral_state('bob'), 'pending', 'by default, joining and a grant are not enough');
select tests.earn('bob', 'one')::text;
select is(tests.points_of('ada'), '{0}', 'a claim leaves the referral to the worker');
select tests.settle_rewards();
select is(tests.points_of('ada', 'bob'), '{100, 18}', 'which pays both sides');
select tests.earn('bob', 'two')::text, tests.settle_rewards(), activate_referral('bob');
select is(tests.points_of('ada', 'bob'), '{100, 28}', 'once');
select bag_eq('select status from referral_history', array['pending', 'active'], 'each status is history');
select throws_like('delete from earnest_private.referral_status_history', 'append_only:%', 'which is never rewritten');

select upsert_user('early'), tests.earn('early', 'one')::text;
select tests.refer_in_turn('ada', 'early')::text, tests.settle_rewards();
select is(tests.referral_state('early'), 'active', 'a task that was done before the code was entered counts');

select tests.refer_in_turn('ada', 'waits')::text, tests.refer_in_turn('ada', 'loses')::text;
select tests.earn('waits', 'slow')::text, claw_back(tests.earn('loses', 'slow')), tests.settle_rewards('59 minutes');
select is(tests.referral_state('waits'), 'pending', 'a pending reward does not count');
select tests.settle_rewards('1 minute');
select is(tests.referral_state('waits'), 'active', 'until it is posted');
select claw_back(tests.earn('loses', 'one')), tests.settle_rewards();
select is(tests.referral_state('loses'), 'pending', 'nor does one that was taken back, pending or posted');

-- One task
select set_referral_policy(task => 'two');
select tests.refer_in_turn('ada', 'cy')::text, tests.earn('cy', 'one')::text, tests.settle_rewards();
select is(tests.referral_state('cy'), 'pending', 'when a task is named, another does not count');
select tests.earn('cy', 'two')::text, tests.settle_rewards();
select is(tests.referral_state('cy'), 'active', 'and it does');

-- Earnings
select set_referral_policy(activates_on => 'earnings', min_earned => 20);
select tests.refer_in_turn('ada', 'dee')::text, grant_reward('dee', 'PTS', 50, 'more'),
    transfer('ada', 'dee', 'PTS', 50, 'loan'), tests.earn('dee', 'gem')::text, tests.earn('dee', 'one')::text,
    tests.settle_rewards();
select is(tests.referral_state('dee'), 'pending', 'grants, transfers and other currencies are not earnings');
select spend('dee', 'PTS', 110, 'all'), create_box('box', 'PTS', '[{"amount": 10, "weight": 1}]', '1 day'),
    open_box('dee', 'box', 'k'), tests.settle_rewards();
select is(tests.referral_state('dee'), 'active', 'tasks and prizes add up to min_earned, whatever was spent');

-- The back end's word
select set_referral_policy(activates_on => 'back_end');
select tests.refer_in_turn('ada', 'eve')::text, tests.earn('eve', 'two')::text, tests.settle_rewards();
select is(tests.referral_state('eve'), 'pending', 'back_end waits whatever the user does');
select is((activate_referral('eve')).status, 'active', 'for activate_referral');
select reject_referral((get_referral('loses')).id);
select is((activate_referral('loses')).status, 'rejected', 'which revives no rejected referral');

-- Joining
select set_referral_policy(activates_on => 'joining', clear => '{referrer_amount}'), tests.subscribe('all');
select tests.refer_in_turn('fay', 'gus')::text, tests.settle_rewards();
select is(tests.points_of('fay', 'gus'), '{0, 7}', 'joining is enough, and one side alone may be paid');
select bag_eq($$ select e ->> 'type' from tests.received('all') e $$,
    array['referral.attached', 'referral.activated', 'referral.rewarded', 'transaction.posted'], 'each is an event');

select set_referral_policy(referrer_amount => 100);
select tests.refer_in_turn('gone', 'hal')::text, erase_user('gone'), upsert_user('gone'), tests.settle_rewards();
select is(tests.points_of('gone', 'hal'), '{0, 7}', 'an erased referrer gets nothing, even on returning');
select tests.refer_in_turn('ida', 'left')::text, erase_user('left'), tests.settle_rewards();
select bag_eq($$ select level, user_ref from referral_rewards where status = 'unpaid' $$,
    $$ values (1, null), (0, null) $$, 'nor does an erased referee');

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
