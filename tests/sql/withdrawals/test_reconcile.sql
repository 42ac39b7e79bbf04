begin;
set local search_path = earnest, tests, public;
select * from no_plan();
select set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), fund_users('ann', 'bob');
select set_withdrawal_policy('PTS', fee => 1, asset => 'EUR', rate => 0.333, asset_decimals => 2);
select save_destination('ann', mock_sealed('acct-1111'))::text;
select mark_payout(send_by_hand(ask_to_withdraw('ann', 10)), 3, true);
select mark_payout(send_by_hand(ask_to_withdraw('ann', 20)), 3, false), send_by_hand(ask_to_withdraw('ann', 30));
select cancel_withdrawal(ask_to_withdraw('ann', 40)), reject_withdrawal(ask_to_withdraw('ann', 50), 1);
select approve_withdrawal(ask_to_withdraw('ann', 60), 1), ask_to_withdraw('ann', 70);
select is_empty('select * from reconcile()', 'a withdrawal in each status is no problem');

select is(reconcile_damaged(damage), problems::text[], why)
from (values
    ($$delete from withdrawal_requests where amount = 70$$, '{wrong_holds, wrong_withdrawal}', 'a stray hold'),
    ($$delete from withdrawal_requests where amount = 40$$, '{wrong_withdrawal}', 'a stray refund'),
    ($$update withdrawal_requests set amount = 71, fee = 2 where amount = 70$$, '{wrong_holds, wrong_withdrawal}',
        'a request for more than is held'),
    ($$update withdrawal_requests set currency = 'GEM' where amount = 70$$, '{wrong_holds, wrong_withdrawal}',
        'or in another currency'),
    ($$update withdrawal_requests set user_id = user_id + 1, destination_id = null where amount = 70$$,
        '{wrong_withdrawal}', 'a hold of another user''s money'),
    ($$update withdrawal_requests set hold_id = gen_random_uuid() where amount = 70$$, '{wrong_withdrawal}',
        'a hold that was never posted'),
    ($$update withdrawal_requests set payout_id = fee_id, fee_id = payout_id$$, '{wrong_withdrawal}',
        'a payout and a fee in each other''s place'),
    ($$update withdrawal_requests set fee_id = null$$, '{wrong_withdrawal}', 'a fee that is not attached'),
    ($$update withdrawal_requests set status = 'cancelled', refund_id = gen_random_uuid() where amount = 70$$,
        '{wrong_holds, wrong_withdrawal}', 'a refund that was never posted'),
    ($$update withdrawal_requests set status = 'pending', refund_id = null where amount = 40$$,
        '{wrong_holds, wrong_withdrawal}', 'a refunded withdrawal that is open again'),
    ($$update withdrawal_requests set payout_amount = payout_amount + 0.01 where amount = 60$$, '{wrong_withdrawal}',
        'a payout of more than the rate gives'),
    ($$delete from payout_destinations$$, '{lost_destination}', 'a destination that is gone'),
    ($$update payout_destinations set user_id = user_id + 1$$, '{lost_destination}', 'or is another user''s'),
    ($$delete from payout_transactions where status = 'sent'$$, '{wrong_payout}', 'no record of what has left'),
    ($$update payout_transactions set status = 'paid' where status = 'not_paid'$$, '{wrong_payout}',
        'paid and refunded'),
    ($$update payout_transactions set status = 'sent' where status = 'paid'$$, '{wrong_payout}', 'paid, and under way'),
    ($$update withdrawal_requests set status = 'approved' where amount = 30$$, '{wrong_payout}', 'sent, and to be sent')
) t (damage, problems, why);

select ok(reconcile_damaged(damage) @> array[problem], why)
from (values
    ($$update ledger_transactions set state = 'reversed' where kind = 'withdrawal_hold' and amount = 70$$,
        'wrong_withdrawal', 'a hold that was reversed'),
    ($$update ledger_entries set amount = 69 where amount = 70$$, 'wrong_holds', 'an entry of the holds that changed')
) t (damage, problem, why);
select throws_ok($$ update earnest_private.withdrawal_requests set refund_id = gen_random_uuid() where amount = 10 $$,
    '23514', null, 'the table takes no refund of what was paid');

select * from finish();
rollback;
