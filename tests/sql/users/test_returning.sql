begin;
set local search_path = earnest, public;
select plan(21);

create function pg_temp.erased(p_user text, p_telegram_id bigint, p_owing boolean) returns void language plpgsql as $$
begin
    perform upsert_user(p_user, telegram_id => p_telegram_id);
    perform grant_reward(p_user, 'pts', 30, 'paid ' || p_user, reference => p_user);
    perform spend(p_user, 'pts', 30, 'spent ' || p_user);
    perform reverse_transaction(id, 'clawback ' || p_user, clawback => true)
from find_transactions(reference => p_user) where p_owing;
    perform erase_user(p_user);
end $$;

do $$ begin
    perform create_currency('pts', 0), create_currency('gem', 0), create_task('welcome', 'gem', 5);
    perform upsert_user('ann', 'Asia/Tokyo', 1), claim_task('ann', 'welcome', 'claim'), pg_temp.erased('ann', 1, true);
    perform pg_temp.erased('bob', 2, true), pg_temp.erased('cy', 3, true), pg_temp.erased('di', 4, false);
    perform upsert_user('ed', telegram_id => 5), suspend_user('ed', 'fraud'), erase_user('ed');
end $$;

select is((timezone, telegram_id)::text, '(UTC,)', 'who returns has a new profile') from upsert_user('ann');
select is(array_agg((currency, balance)::text), array['(gem,0)', '(pts,-30)'],
    'with their debt and none of their money') from balances('ann');
select is(array_agg((kind, amount)::text), array['(carried_debt,-30)'],
    'the statement explains the debt and shows nothing older') from statement('ann');
select throws_like($$select reverse_transaction(id, 'k') from statement('ann')$$, 'not_undoable: %',
    'a carried debt is not reversed');
select throws_like($$select claim_task('ann', 'welcome', 'again')$$, 'already_claimed: %',
    'a one-time reward is not earned again');
select ok((grant_reward('ann', 'pts', 30, 'paid ann', reference => 'ann')).replayed,
    'nor does an old key pay again: it gets its first answer');
select throws_like($$select grant_reward('ann', 'pts', 31, 'paid ann', reference => 'ann')$$, 'idempotency_mismatch: %',
    'for the same request only');
do $$ begin perform upsert_user('ann', telegram_id => 1); end $$;
select is(balance('ann', 'pts'), -30.0, 'being recognised by both ids does not double the debt');

do $$ begin
    perform grant_reward('ann', 'pts', 10, 'repaid'), erase_user('ann'), upsert_user('anna', telegram_id => 1);
end $$;
select is(balance('anna', 'pts'), -20.0, 'what is still owed survives a second erasure');
select throws_like($$select claim_task('anna', 'welcome', 'again')$$, 'already_claimed: %', 'and so does the claim');

do $$ begin perform upsert_user('robert', telegram_id => 2), upsert_user('bob'); end $$;
select is(balance('robert', 'pts'), -30.0, 'a debt follows the Telegram id to another name');
select is(balance('bob', 'pts'), 0.0, 'and is owed once, though the old name returns too');

do $$ begin perform record_arrivals('[{"user": "cy", "kind": "steps", "occurred_at": "2020-01-01T00:00Z"}]'); end $$;
select is(balance('cy', 'pts'), -30.0, 'returning by a sample sheds no debt');

do $$ begin
    perform upsert_user('di'), erase_user('di'), upsert_user('di');
    perform reverse_transaction(id, 'late', clawback => true) from find_transactions(reference => 'di');
end $$;
select is(balance('di', 'pts'), -30.0, 'a clawback made after two returns reaches the user');

do $$ begin
    perform upsert_user('flo'), grant_reward('flo', 'pts', 50, 'flo earned', reference => 'flo earned');
    perform spend('flo', 'pts', 50, 'flo spent', reference => 'flo spent');
    perform refund(id, 30, 'flo owes', clawback => true) from find_transactions(reference => 'flo earned');
    perform erase_user('flo'), upsert_user('flo'), erase_user('flo'), upsert_user('flo');
    perform refund(id, 10, 'flo part') from find_transactions(reference => 'flo spent');
end $$;
select is(balance('flo', 'pts'), -20.0, 'the refund of a spend from before the erasure lessens the carried debt');
do $$ begin perform reverse_transaction(id, 'flo rest') from transactions where kind = 'spend' and amount = 50; end $$;
select is(balance('flo', 'pts'), 0.0, 'and what is left over stays with the holder');

select is((suspended_at is not null, suspension_reason)::text, '(t,)',
    'a suspension returns with the user, without its reason') from upsert_user('ed');
do $$ begin perform unsuspend_user('ed'); end $$;
select is(suspended_at, null, 'once lifted, it does not come back with the Telegram id')
from upsert_user('ed', telegram_id => 5);

do $$ begin perform upsert_user('stranger', telegram_id => 6), upsert_user('3'); end $$;
select is((balance('stranger', 'pts'), balance('3', 'pts'))::text, '(0,0)',
    'nobody else inherits a debt, even if named like a Telegram id');
select is_empty($$select from wallet_account_balances where account = 'user' and user_ref is null and balance < 0$$,
    'no holder is left owing');
select is_empty('select * from reconcile()', 'the ledger reconciles');

select * from finish();
rollback;
