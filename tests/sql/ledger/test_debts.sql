begin;
set local search_path = earnest, public;
select plan(19);

do $$ begin
    perform create_currency('pts', 0), create_currency('gem', 0), upsert_user('ann'), upsert_user('bob');
end $$;
create temp table paid as select * from grant_reward('ann', 'pts', 100, 'paid');
create temp table sale as select * from spend('ann', 'pts', 70, 'sale');
create temp table basket as select * from spend('ann', 'pts', 20, 'basket', pending => true);
create temp table emptied as select * from spend('ann', 'pts', 10, 'emptied', pending => true);
do $$ begin perform refund(id, 10, 'all of it') from emptied; end $$;

select throws_like($$select reverse_transaction(id, 'k') from paid$$, 'insufficient_funds: %',
    'a reversal that would overdraw is refused');
select throws_like($$select reverse_transaction(id, 'k', clawback => null) from paid$$, 'insufficient_funds: %',
    'null is no clawback');
select is(r.balance, -10.0, 'a refund with clawback leaves a debt')
from paid, refund(paid.id, 40, 'part', clawback => true) r;
select is(r.balance, -70.0, 'a reversal with clawback deepens it')
from paid, reverse_transaction(paid.id, 'rest', clawback => true) r;
select is((balance, spendable)::text, '(-70,0)', 'a debtor can spend nothing') from wallet_user_balances;

select throws_like($$select spend('ann', 'pts', 1, 'k')$$, 'insufficient_funds: %can spend 0 %',
    'a debt blocks spending');
select throws_like($$select spend('ann', 'pts', 1, 'k', pending => true)$$, 'insufficient_funds: %', 'reserving');
select throws_like($$select transfer('ann', 'bob', 'pts', 1, 'k')$$, 'insufficient_funds: %', 'transferring');
select throws_like($$select post_pending(id) from basket$$, 'insufficient_funds: %',
    'and posting an earlier pending spend');
select is(v.state, 'voided', 'which can still be voided') from basket, void_pending(basket.id) v;
select is(p.balance, -70.0, 'a pending spend that was refunded in full posts, and takes nothing')
from emptied, post_pending(emptied.id) p;
select is_empty('select * from reconcile()', 'neither it nor the debt is corruption');

create temp table cashback as select * from grant_reward('ann', 'pts', 30, 'cashback', pending => true);
do $$ begin perform refund(id, 10, 'less') from cashback; end $$;
select is(p.balance, -50.0, 'earnings go to the debt first') from cashback, post_pending(cashback.id) p;
select is(r.balance, -45.0, 'and so does the refund of a spend') from sale, refund(sale.id, 5, 'goodwill') r;
select is(balance, 5.0, 'until it is repaid') from grant_reward('ann', 'pts', 50, 'earned');
select is(balance, 0.0, 'then the rest can be spent') from spend('ann', 'pts', 5, 'rest of it');

do $$ begin perform grant_reward('ann', 'gem', 9, 'gems'); end $$;
create temp table gift as select * from transfer('ann', 'bob', 'gem', 9, 'gift');
do $$ begin perform spend('bob', 'gem', 9, 'gone'); end $$;
select throws_like($$select reverse_transaction(id, 'k') from gift$$, 'insufficient_funds: ''bob''%',
    'a spent transfer is not reversed');
do $$ begin perform reverse_transaction(id, 'stolen', clawback => true) from gift; end $$;
select is((balance('ann', 'gem'), balance('bob', 'gem'))::text, '(9,-9)',
    'except by a clawback, whose debt falls on the receiver');
select is_empty('select * from reconcile()', 'the ledger reconciles');

select * from finish();
rollback;
