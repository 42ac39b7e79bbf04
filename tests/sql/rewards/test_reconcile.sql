begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select create_currency('PTS', 0), create_task('work', 'PTS', 100), create_task('undone', 'PTS', 200);
select set_referral_policy('PTS', 30, 7, 'joining', commission_percents => '{0, 5, 2}', budget => 1000);
select tests.refer_in_turn('ada', 'bob', 'cy', 'dee')::text, tests.settle_rewards();
select tests.earn('dee', 'work')::text, tests.earn('dee', 'undone')::text, tests.settle_rewards();
select claw_back(id) from transactions where reason = 'undone';
select create_box('blank', 'PTS', '[{"amount": 0, "weight": 1, "stock": 5}]', '1 day'), open_box('ada', 'blank', 'a');
select create_box('box', 'PTS', '[{"amount": 9, "weight": 1}]', '1 day', budget => 90), open_box('ada', 'box', 'b');
select is_empty('select * from reconcile()', 'healthy rewards have no problems');

select ok(problem = any (tests.reconcile_damaged(damage)), what || ' is ' || problem)
from (values
    ('a status without its history', 'wrong_referral', $$ update referrals set status = 'held' $$),
    ('a lost history', 'wrong_referral', 'delete from referral_status_history'),
    ('a lost activation', 'wrong_referral', 'delete from referral_activations'),
    ('a referee whose rewards go unseen', 'wrong_referral', 'update users set is_referred = false'),
    ('a cycle', 'circular_referral', $$ update referrals set referrer_id = (select max(referee_id) from referrals)
        where id = (select min(id) from referrals) $$),
    ('a lost referral', 'wrong_referral_reward', 'delete from referrals'),
    ('a changed commission', 'wrong_referral_reward', 'update referral_rewards set amount = 6 where amount = 5'),
    ('a commission that was never posted', 'wrong_referral_reward',
        $$ update referral_rewards set status = 'paid' where status = 'unpaid' $$),
    ('a clawback that was never posted', 'wrong_referral_reward',
        $$ update referral_rewards set status = 'taken_back' where amount = 5 $$),
    ('a commission on a reward that was taken back', 'wrong_referral_reward',
        $$ update ledger_transactions set state = 'reversed' where reason = 'work' $$),
    ('a commission on a bonus', 'wrong_referral_reward',
        $$ update ledger_transactions set kind = 'referral_bonus' where reason = 'work' $$),
    ('a commission above a rejected referral', 'wrong_referral_reward',
        $$ update referrals set status = 'rejected' where id = (select max(id) from referrals);
           delete from referral_rewards where amount in (30, 7) $$),
    ('a bonus of a rejected referral', 'wrong_referral_reward',
        $$ update referrals set status = 'rejected'; delete from referral_rewards where amount not in (30, 7) $$),
    ('a changed total', 'wrong_referral_earnings', 'update referral_earnings set earned = earned + 1'),
    ('a changed count', 'wrong_referral_count', 'insert into referral_tallies values (1, default, 0, 1)'),
    ('a lost total', 'wrong_referral_earnings', 'delete from referral_earnings'),
    ('a bonus without its record', 'unearned_reward', 'delete from referral_rewards where level = 0'),
    ('a prize without its opening', 'unearned_reward', 'delete from mystery_box_claims'),
    ('a prize paid to another user', 'missing_reward', 'update mystery_box_claims set user_id = -user_id'),
    ('a prize of another amount', 'wrong_opening', 'update mystery_box_prizes set amount = 8 where amount = 9'),
    ('a prize that was not paid', 'wrong_opening', 'update mystery_box_prizes set amount = 8 where amount = 0'),
    ('an opening without its prize', 'wrong_opening', 'update mystery_box_claims set place = 2'),
    ('a stock that grew back', 'wrong_pool',
        'delete from mystery_box_claims where transaction_public_id is null'),
    ('a box''s budget that leaked', 'wrong_pool',
        'update pool_shards set remaining = 0 where pool_id in (select budget_id from mystery_boxes)'),
    ('a referral budget that grew back', 'wrong_pool',
        'update pool_shards set remaining = 1000 where pool_id in (select budget_id from referral_policy)'),
    ('a referral budget without its pool', 'wrong_pool', 'update referral_policy set budget_id = null'),
    ('a stock that is not its pool''s', 'wrong_pool', 'update mystery_box_prizes set stock = 1 where stock = 5'),
    ('a lost clawback', 'wrong_clawback', 'delete from clawbacks'),
    ('a clawback that took nothing', 'wrong_clawback',
        $$ insert into clawbacks select id, 1, now(), null, 'x' from ledger_transactions where kind = 'box_prize' $$),
    ('a dropped index', 'guard_missing', 'drop index uq_referrals_referee')
) c (what, problem, damage);

select * from finish();
rollback;
