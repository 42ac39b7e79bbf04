begin;
set local search_path = earnest, tests, public;
select * from no_plan();
select set_clock('2026-06-10T12:00Z'), create_currency('PTS', 2), fund_users('ann', 'bob', 'cy');
select set_withdrawal_policy('PTS', 2, fee => 2, fee_percent => 1.5, asset => 'EUR', rate => 0.013,
    asset_decimals => 2), subscribe('app', '{withdrawal.requested, withdrawal.approved, withdrawal.cancelled}');

-- Quotes
create temporary table quoted as select * from quote_withdrawal('ann', 'PTS', 100.5);
select is(concat_ws(' ', amount, fee, payout_amount, asset, destination), '100.50 3.50 1.26 EUR',
    'the fee is part of the amount, and it and the payout are rounded down') from quoted;
select is(balance('ann', 'PTS'), 1000.0, 'a quote holds nothing');
select is(verdict(format($$quote_withdrawal('ann', 'PTS', %L)$$, amount)), error, format('%L is %s', amount, error))
from (values
    (null, 'invalid_amount'), ('0', 'invalid_amount'), ('-5', 'invalid_amount'), ('NaN', 'invalid_amount'),
    ('1e1000', 'limit_exceeded'), ('10.001', 'amount_too_precise'), ('1.99', 'below_minimum'), ('2', 'below_minimum'),
    ('2.5', 'below_minimum'), ('1000', 'ok'), ('1000.01', 'insufficient_funds')
) t (amount, error);
select is(verdict($$quote_withdrawal('nobody', 'PTS', 10)$$), 'unknown_user', 'a quote creates no user');
select spend('cy', 'PTS', 950, 'order', pending => true), grant_reward('cy', 'PTS', 500, 'later', pending => true);
select is(verdict($$quote_withdrawal('cy', 'PTS', 51)$$), 'insufficient_funds', 'only what can be spent is quoted');

-- Requests
select is(verdict(format('request_withdrawal(%L, %L, %L)', u, quote, key)), error, why)
from quoted, lateral (values
    ('bob', id, 'k', 'unknown_quote', 'a quote is its user''s'),
    ('ann', gen_random_uuid(), 'k', 'unknown_quote', 'and must exist'),
    ('ann', null, 'k', 'missing_argument', 'a request needs a quote'),
    ('ann', id, null, 'missing_argument', 'and a key')
) t (u, quote, key, error, why);
select set_withdrawal_policy('PTS', 200, fee => 50, rate => 1), set_clock('2026-06-10T12:09:59Z');
create temporary table asked as select r.* from quoted q, request_withdrawal('ann', q.id, 'order-7731') r;
select is(concat_ws(' ', status, fee, payout_amount, balance, replayed), 'pending 3.50 1.26 899.50 f',
    'a request has the terms of its quote') from asked;
select is(concat_ws(' ', t.kind, t.state, t.amount), 'withdrawal_hold posted 100.50', 'the hold is posted')
from withdrawals w, get_transaction(w.hold_id) t;
select is(verdict(format(call, hold_id)), error, 'and cannot be undone: ' || error)
from withdrawals, (values
    ($$reverse_transaction(%L, 'r')$$, 'not_undoable'), ($$refund(%L, 1, 'r')$$, 'not_undoable'),
    ('claw_back(%L)', 'not_a_reward')
) t (call, error);
select is(verdict(format($$request_withdrawal('ann', %L, 'other')$$, id)), 'quote_used', 'a quote is used once')
from quoted;
select set_withdrawal_policy('PTS', clear => '{min_amount, fee, fee_percent}');
select is(verdict($$request_withdrawal('ann', (quote_withdrawal('ann', 'PTS', 100.5)).id, 'order-7731')$$),
    'idempotency_mismatch', 'and a key with one quote');
select is((request_withdrawal('bob', (quote_withdrawal('bob', 'PTS', 5)).id, 'order-7731')).replayed, false,
    'keys are per user');
select unalike(string_agg(w::text, ''), '%order-7731%', 'and are not stored')
from earnest_private.withdrawal_requests w;

-- Cancelling
select suspend_user('ann');
select is((cancel_withdrawal(id)).status, 'cancelled', 'a pending withdrawal can be cancelled') from asked;
select is((cancel_withdrawal(id)).version, 2, 'twice, to no effect') from asked;
select is(balance('ann', 'PTS'), 1000.0, 'all comes back, with the fee, even to a user who is suspended');
select is(array(select concat_ws(' ', e ->> 'type', e #>> '{data,user_ref}', e #> '{data,amount}')
        from received('app') e),
    array['withdrawal.requested ann "100.50"', 'withdrawal.requested bob "5.00"', 'withdrawal.cancelled ann "100.50"'],
    'each change is one event');
select set_clock('2026-06-13T12:00Z'), run_step('quote-cleanup');
select is_empty('table earnest_private.withdrawal_quotes', 'old quotes are deleted');
update asked set replayed = true;
select results_eq($$ select r.* from quoted q, request_withdrawal('ann', q.id, 'order-7731') r $$, 'table asked',
    'a repeat gets the first answer, whatever has happened since');
select unsuspend_user('ann');
select is(verdict(format($$request_withdrawal('ann', %L, 'other')$$, id)), 'quote_used', 'and its quote stays used')
from quoted;
select is(verdict(format($$cancel_own_withdrawal('ann', %L)$$, id)), 'unknown_withdrawal', 'nobody cancels another''s')
from user_withdrawals('bob');
select is(verdict(format('cancel_withdrawal(%L)', (approve_withdrawal(id, 1)).id)), 'wrong_withdrawal_status',
    'approval ends the time to cancel') from user_withdrawals('bob');

-- What changes between a quote and its request
create function pg_temp.after(change text) returns text language plpgsql as $$
declare
    v_id uuid := (quote_withdrawal('ann', 'PTS', 600)).id;
    v_verdict text;
begin
    execute 'select ' || change;
    v_verdict := verdict(format($v$request_withdrawal('ann', %L, 'late')$v$, v_id));
    raise sqlstate 'UNDO0';
exception when sqlstate 'UNDO0' then
    return v_verdict;
end;
$$;
select create_currency('GEM', 0);
select is(pg_temp.after(change), error, 'a request looks again: ' || error)
from (values
    ($$set_clock('2026-06-13T12:10Z')$$, 'quote_expired'), ($$spend('ann', 'PTS', 401, 's')$$, 'insufficient_funds'),
    ($$suspend_user('ann')$$, 'user_suspended'),
    ($$set_withdrawal_policy('PTS', daily_limit => 599)$$, 'daily_limit_reached'),
    ($$reverse_transaction(g.id, 'r', clawback => true)
        from grant_reward('ann', 'GEM', 1, 'g') g, spend('ann', 'GEM', g.amount, 's')$$, 'user_in_debt')
) t (change, error);

-- Fingerprints and lists
select ask_to_withdraw('ann', n)::text from unnest('{7, 7.00, 8}'::numeric[]) n;
select is(array(select count(*) from user_withdrawals('ann') group by fingerprint order by 1), '{1, 1, 2}',
    'the same request under another key has the same fingerprint');
select is(array(select amount from user_withdrawals('ann', page_size => 2)), '{8, 7}', 'a user''s list: newest first');
select is(array(select amount from user_withdrawals('ann', w.id)), '{7, 7, 100.5}', 'in pages')
from user_withdrawals('ann', page_size => 1) w;
select is(verdict(format($$user_withdrawals('bob', %L)$$, id)), 'invalid_cursor', 'by their own ids') from asked;
select is(array(select amount from list_withdrawals()), '{7, 7, 8}', 'a status''s list: oldest first');
select is(verdict($$list_withdrawals('lost')$$), 'invalid_argument', 'of a status that exists');

select create_currency('WEI', 18), set_withdrawal_policy('WEI', fee => 1e-18);
select grant_reward('ann', 'WEI', 9007199254740993, 'w');
select is((new_withdrawal('ann', 9007199254740993, 'WEI')).payout_amount,
    9007199254740992.999999999999999999, 'amounts are exact');
select is_empty('select * from reconcile()', 'the books agree');

select * from finish();
rollback;
