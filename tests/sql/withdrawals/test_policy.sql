begin;
set local search_path = earnest, tests, public;
select * from no_plan();
select set_clock('2026-06-10T12:00Z'), create_currency('PTS', 2), fund_users('ann');

select is(verdict($$quote_withdrawal('ann', 'PTS', 1)$$), 'not_withdrawable', 'no policy, no withdrawal');
select is_empty($$ select * from withdrawal_terms('ann') $$, 'and no terms');
select is(verdict($$quote_withdrawal('ann', 'XXX', 1)$$), 'unknown_currency', 'which is not an unknown currency');
select is(concat_ws(' ', p.provider, p.auto_approve_below, p.quote_lasts), 'manual 00:10:00',
    'the default is a review and a manual payout') from set_withdrawal_policy('PTS') p;
select is((new_withdrawal('ann', 0.01)).status, 'pending', 'of however little');

select is(verdict(format($$set_withdrawal_policy('PTS', %s)$$, terms)), error, terms || ' is ' || error)
from (values
    ('min_amount => -1', 'invalid_amount'), ('min_amount => 0.001', 'amount_too_precise'),
    ('daily_limit => 0', 'invalid_amount'), ($$daily_limit => 'NaN'$$, 'invalid_amount'),
    ($$fee => 'Infinity'$$, 'invalid_amount'), ('auto_approve_below => -1', 'invalid_amount'),
    ('daily_cap => 1e40', 'limit_exceeded'), ('fee_percent => 100', 'invalid_argument'),
    ('fee_percent => -1', 'invalid_argument'), ($$fee_percent => 'NaN'$$, 'invalid_argument'),
    ('rate => 2', 'missing_argument'), ($$asset => 'EUR'$$, 'missing_argument'),
    ($$asset => 'EUR', rate => 0$$, 'invalid_amount'), ($$asset => 'EUR', rate => 'NaN'$$, 'invalid_amount'),
    ('asset_decimals => 31', 'invalid_argument'), ($$min_account_age => '-1 day'$$, 'invalid_argument'),
    ($$quote_lasts => '0'$$, 'invalid_argument'), ($$quote_lasts => '25 hours'$$, 'invalid_argument'),
    ($$provider => 'bank'$$, 'invalid_argument'), ($$provider => 'crypto_pay'$$, 'missing_argument'),
    ($$provider => 'webhook'$$, 'no_payer'), ('min_amount => 10, daily_limit => 9', 'conflicting_arguments'),
    ($$clear => '{provider}'$$, 'invalid_argument'), ($$fee => 1, clear => '{fee}'$$, 'conflicting_arguments')
) t (terms, error);

-- Editing
select set_withdrawal_policy('PTS', 10, 500, fee => 1, asset => 'EUR', rate => 0.01, asset_decimals => 2);
select is((p.min_amount, p.daily_limit, p.fee, p.rate), (10.0, null::numeric, 2.0, 0.01),
    'a call changes what it gives or clears') from set_withdrawal_policy('PTS', fee => 2, clear => '{daily_limit}') p;
select is(verdict($$set_withdrawal_policy('PTS', asset => 'BTC')$$), 'missing_argument', 'an asset takes its own rate');
select is((set_withdrawal_policy('PTS', clear => '{asset}')).rate, null, 'which goes with it');

-- Account age
select set_withdrawal_policy('PTS', min_account_age => '2 days');
select throws_like($$ select quote_withdrawal('ann', 'PTS', 10) $$, 'account_too_new: % from 2026-06-12T12:00:00Z',
    'a new account is told when it can withdraw');
select is(opens_at, '2026-06-12T12:00Z', 'as its terms say') from withdrawal_terms('ann');
select upsert_user('ann', joined_at => '2026-06-08T12:00Z');
select is(verdict($$quote_withdrawal('ann', 'PTS', 10)$$), 'ok', 'age counts from joined_at');
select is(opens_at, null, 'and then there is nothing to wait for') from withdrawal_terms('ann');

-- Automatic approval
select set_withdrawal_policy('PTS', auto_approve_below => 50), subscribe('app');
select is((w.status, w.reviewer, w.decided_at), ('approved'::text, null::text, '2026-06-10T12:00Z'::timestamptz),
    'below the amount, nobody reviews') from new_withdrawal('ann', 49.99) w;
select is((new_withdrawal('ann', 50)).status, 'pending', 'at the amount, somebody does');
select create_payout_batch('PTS'), mark_payout(id, 2, true) from list_withdrawals('approved');
select is(array(select e ->> 'type' from received('app') e where e #>> '{data,amount}' = '49.99'
        and e ->> 'type' ^@ 'withdrawal.'),
    '{withdrawal.requested, withdrawal.approved, withdrawal.sent, withdrawal.paid}', 'the app hears of every step');

-- Removal
create temporary table quoted as select * from quote_withdrawal('ann', 'PTS', 10);
select is((remove_withdrawal_policy('PTS')).min_amount, 10.0, 'removing a policy returns it');
select is(verdict(format($$request_withdrawal('ann', %L, 'k')$$, id)), 'not_withdrawable', 'its quotes are void')
from quoted;
select is((approve_withdrawal(id, version)).status, 'approved', 'its requests go on') from review_queue(page_size => 1);
select is(verdict($$remove_withdrawal_policy('PTS')$$), 'not_withdrawable', 'it is removed once');

select * from finish();
rollback;
