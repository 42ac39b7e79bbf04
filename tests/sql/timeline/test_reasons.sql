begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select create_currency('PTS', 0), upsert_user('ann'), upsert_user('bob');

select grant_reward('ann', 'PTS', 500, 'g', reason => 'promo', reference => 'A-1', memo => 'welcome');
select transfer('ann', 'bob', 'PTS', 5, 't', memo => 'for ann''s birthday');
select reverse_transaction((spend('ann', 'PTS', 5, 's')).id, 'r');
select void_pending((spend('ann', 'PTS', 5, 'v', pending => true)).id);
select is(tests.story('ann', 'grant', 'spend', 'transfer', 'reversal'), array[
    'promo | paid | reference A-1; welcome', 'debited | to bob; for ann''s birthday', 'debited | later reversed',
    'paid | of the spend', 'voided while pending'
], 'postings tell their notes, and what became of them');

select create_task('slow', 'PTS', 10, 'unlimited', pending_for => '1 hour'), create_task('visit', 'PTS', 100);
select tests.earn('ann', 'slow')::text, claw_back(tests.earn('ann', 'slow'), 'a bot');
select claw_back(tests.earn('ann', 'visit'), 'cheated');
select is(tests.story('ann', 'task_reward'), array[
    'slow | pending | counts from 2026-06-10 13:00 UTC', 'visit | paid | later taken back',
    'slow | not_paid | voided while pending: a bot'
], 'a reward is pending, taken back or voided');
select is((tests.story('ann', 'reversal'))[2], 'visit | debited | of the task reward: cheated', 'a clawback says why');

select create_task('photo', 'PTS', 1, verified_by => 'review'),
    create_task('quiz', 'PTS', 1, verified_by => 'code', secret => 'word');
select reject_proof((claim_task('bob', 'photo', 'a', 'here')).attempt_id, 'too dark');
select reject_proof((claim_task('bob', 'photo', 'b', 'here')).attempt_id);
select tests.prove('bob', 'photo', 'again'), tests.prove('bob', 'quiz', 'guess');
select tests.set_clock('2026-06-10T14:00Z'), start_task('bob', 'quiz');
select is(tests.story('bob', 'attempt'), array[
    'photo | not_paid | too dark', 'photo | not_paid | the proof was rejected', 'photo | pending | being verified',
    'quiz | not_paid | it ran out of time; wrong codes: 1', 'quiz | pending | started, and not yet claimed'
], 'attempts say where they stand');

select create_task('ad', 'PTS', 1, verified_by => 'postback', secret => repeat('s', 32));
select record_postback('ad', sha256(repeat('s', 32)::bytea), 'bob', event_id => e) from unnest('{1, 2}'::text[]) e;
select is(tests.story('bob', 'postback'), '{ad | not_paid | the user had completed it already}', 'so do postbacks');
select create_box('dud', 'PTS', '[{"amount": 0, "weight": 1}, {"amount": 1, "weight": 1e-9}]', '1 day');
select open_box('bob', 'dud', 'k');
select is(tests.story('bob', 'box_prize'), '{dud | not_paid | the draw gave nothing}', 'and boxes');

select create_task('run', 'PTS', 1, 'daily', budget => 5, streak_bonuses => '[{"days": 2, "amount": 50}]');
select tests.claim('bob', 'run'), tests.claim('bob', 'run', '2026-06-11T12:00Z');
select is(tests.story('bob', 'streak_bonus'), array['run | not_paid | 2 days in a row; the task''s budget had no room'],
    'and a streak bonus that the budget could not pay');

-- The postback named itself as the actor for the rest of the transaction.
reset earnest.api_key;
select set_withdrawal_policy('PTS'), reject_withdrawal(tests.ask_to_withdraw('ann', 10), 1, 'unsure');
select tests.fund_users('eve'), tests.send_by_hand(tests.ask_to_withdraw('eve', 10)), tests.mark_payout('eve', true);
select is(tests.story('ann', 'withdrawal_hold', 'withdrawal_refund'),
    '{debited | the withdrawal is rejected, paid | rejected: unsure}', 'a withdrawal says why it came back');
select alike(array_to_string(tests.story('eve', 'withdrawal'), ','), 'paid | 10%', 'or that it was paid');
select is(tests.story('ann', 'decision'), array[
    'reward taken back | by ' || session_user, 'reward taken back | by ' || session_user,
    'withdrawal rejected | by ' || session_user
], 'decisions name who made them');

select set_referral_policy('PTS', referrer_amount => 5, referee_amount => 2, activates_on => 'joining',
    commission_percents => '{10, 5}', budget => 30);
select tests.refer_in_turn('top', 'mid', 'low')::text, tests.settle_rewards();
select create_task('big', 'PTS', 100, 'unlimited'), create_task('tiny', 'PTS', 1);
select tests.earn('low', 'big')::text, tests.settle_rewards('1 second');
select tests.earn('low', 'tiny')::text, tests.settle_rewards('1 second');
select tests.earn('low', 'big')::text, suspend_user('top'), tests.settle_rewards('1 second');
select is(tests.story('mid', 'referral_bonus', 'commission'), array[
    'paid | for being referred by top', 'paid | for referring low', 'paid | on a reward of low',
    'not_paid | on a reward of low; the share came to zero',
    'not_paid | on a reward of low; the referral budget had no room'
], 'a bonus or a commission names whose referral it came from, paid or not');
select is(tests.story('top', 'commission'), array[
    'paid | on a reward of low at level 2, through mid',
    'not_paid | on a reward of low at level 2, through mid; the share came to zero',
    'not_paid | on a reward of low at level 2, through mid; the user was suspended'
], 'also from further down');

select set_referral_policy(activates_on => 'back_end');
select tests.refer_in_turn('mid', u)::text from unnest('{waits, held, fake}'::text[]) u;
select suspend_user('held'), activate_referral('held'), reject_referral((get_referral('fake')).id, 'a farm');
select is(tests.story('mid', 'referral'), array[
    'by top | entered the code', 'by top | activated', 'of low | activated',
    'of waits | pending | has not qualified yet', 'of held | pending | held for review: one of the two is suspended',
    'of fake | not_paid | rejected: a farm'
], 'a referrer''s timeline says why each referral has not paid');

select erase_user('low')::text, erase_user('ann');
select is((tests.story('top', 'commission'))[1], 'paid | on a reward of an erased user at level 2, through mid',
    'erasure takes a name off the timelines of others');
select is(tests.story('bob', 'transfer'), '{paid | from an erased user}', 'and a memo');
select is_empty($$ select m from unnest('{top, mid, bob}'::text[]) u, user_timeline(u) m
    where m::text ~ '\m(low|ann)\M' $$, 'nothing there names them');
select is(tests.verdict($$ user_timeline('ann') $$), 'unknown_user', 'their own is gone');
select upsert_user('ann');
select is((select array_agg(kind) from user_timeline('ann')), '{joined}', 'and does not come back with them');

select * from finish();
rollback;
