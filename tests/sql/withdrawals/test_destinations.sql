begin;
set local search_path = earnest, tests, public;
select * from no_plan();
select set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), fund_users('ann', 'bob', 'cy');
select subscribe('app', '{destination.saved}'), subscribe('payer', '{payout.requested}'), set_payer('payer');
select set_withdrawal_policy('PTS', provider => 'webhook', auto_approve_below => 10);
create function pg_temp.outcome(p_user_ref text) returns text language sql as $$
    select (new_withdrawal(p_user_ref, 1)).status;
$$;

select is(verdict($$quote_withdrawal('ann', 'PTS', 1)$$), 'no_destination', 'the payer needs a destination');
select is(verdict(format($$save_destination('ann', %L)$$, sealed)), 'missing_argument', 'it must be sealed: ' || why)
from mock_sealed('x') s, lateral (values
    ('"DE89 3704"', 'text'), (s - 'hash', 'no hash'),
    (s || '{"encrypted": "xyz"}', 'no hex'), (s - 'masked', 'no mask')
) t (sealed, why);
select is((save_destination('ann', mock_sealed('acct-1111'))).destination, '…1111', 'it is shown masked');
select is(array(select e -> 'data' from received('app') e),
    array['{"user_ref": "ann", "destination": "…1111"}'::jsonb], 'in its event too');
create temporary table quoted as select * from quote_withdrawal('ann', 'PTS', 20);
select save_destination('ann', mock_sealed('acct-2222'))::text;
select is((request_withdrawal('ann', id, 'k')).destination, '…1111', 'a quote fixes the destination') from quoted;
select is((quote_withdrawal('ann', 'PTS', 20)).destination, '…2222', 'and the next has the new one');

-- Sharing
select save_destination('ann', mock_sealed('acct-2222'))::text;
select is(pg_temp.outcome('ann'), 'approved', 'nobody shares with themselves');
select save_destination('bob', mock_sealed('acct-1111'))::text;
select is(pg_temp.outcome('bob'), 'pending', 'one that another has withdrawn to is not approved automatically');
select is(array(select flags::text from review_queue()), array_fill('{shared_destination}'::text, '{2}'),
    'and both requests are flagged');
select save_destination('bob', mock_sealed('acct-3333'))::text, save_destination('cy', mock_sealed('acct-3333'));
select is(pg_temp.outcome('bob'), 'pending', 'nor is one that another has saved');
select is(array[forget_destination('cy'), forget_destination('cy')], '{t, f}', 'a destination is forgotten once');
select is((get_destination('cy')).destination, null, 'and then there is none');
select is(pg_temp.outcome('bob'), 'approved', 'one that was given up unused is not shared');
select set_clock('2026-06-13T12:00Z'), run_step('quote-cleanup');
select is(array(select masked from earnest_private.payout_destinations order by right(masked, 4)),
    '{…1111, …1111, …2222, …3333}', 'and is deleted, unlike those that were used');

select set_withdrawal_policy('PTS', provider => 'crypto_pay', asset => 'USDT', rate => 0.0123456789);
select is(verdict($$quote_withdrawal('cy', 'PTS', 1)$$), 'no_telegram_id', 'Crypto Pay needs a Telegram account');
select upsert_user('cy', telegram_id => 987654);
select is((q.destination, q.payout_amount), ('Telegram …654'::text, 0.012345), 'and pays it, in six decimals')
from quote_withdrawal('cy', 'PTS', 1) q;

-- Erasure
select set_withdrawal_policy('PTS', provider => 'manual'), fund_users('dee'), subscribe('all');
select save_destination('dee', mock_sealed('acct-4444'))::text;
create temporary table asked as select ask_to_withdraw('dee', 50) as id;
select throws_like($$ select erase_user('dee') $$, 'withdrawal_open: %' || id, 'an open one stops erasure') from asked;
select approve_withdrawal(id, 1) from asked;
select is(verdict($$erase_user('dee')$$), 'withdrawal_open', 'once approved');
select create_payout_batch('PTS');
select is(verdict($$erase_user('dee')$$), 'withdrawal_open', 'and once it has left');
select mark_payout(id, 3, true), save_destination('dee', mock_sealed('acct-5555')) from asked;
select quote_withdrawal('dee', 'PTS', 5), reject_withdrawal(ask_to_withdraw('dee', 60), 1, 'Not Dee''s account');
select erase_user('dee')::text;
select is(array(select concat_ws(' ', status, amount, reason) from withdrawals where user_ref is null order by 1),
    '{paid 50, rejected 60}', 'finished ones stay, with no name and no reason');
select set_withdrawal_policy('PTS', provider => 'crypto_pay'), cancel_withdrawal(ask_to_withdraw('cy', 60));
select erase_user('cy')::text;
select is_empty($$ select tables_matching('…(4444|5555|654)|\m987654\M') $$, 'and no table says where they went');
select is_empty('select * from reconcile()', 'the books agree');

select * from finish();
rollback;
