begin;
set local search_path = earnest, public;
select plan(29);

do $$ begin perform create_currency('pts', 0), upsert_user('ann'), upsert_user('bob'), upsert_user('cy'); end $$;
create temp table paid as select *
from grant_reward('ann', 'pts', 100, 'paid', reason => 'purchase', reference => 'A-1');
create temp table sale as select * from spend('ann', 'pts', 50, 'sale');

select is((r.kind, r.state, r.from_user, r.to_user, r.amount, r.balance)::text, '(refund,posted,,ann,20,70)',
    'a refund of a spend gives part back') from sale, refund(sale.id, 20, 'a') r;
select is((r.from_user, r.to_user, r.amount, r.balance)::text, '(ann,,10,60)', 'a refund of a grant takes part back')
from paid, refund(paid.id, 10, 'b') r;
select is((t.state, t.amount, t.refunded)::text, '(posted,100,10)', 'the original shows what was refunded')
from paid, get_transaction(paid.id) t;
select is((t.reason, t.reference)::text, '(purchase,A-1)',
    'a refund is found under the reason and reference of its original')
from paid join transactions t on t.original_id = paid.id;
select throws_like($$select refund(id, 31, 'k') from sale$$, 'refund_too_large: %31%30 left%',
    'refunds add up to the whole at most');
select throws_like($$select refund(id, 21, 'a') from sale$$, 'idempotency_mismatch: %',
    'a key does not refund another amount');
select throws_like($$select refund(id, 20, 'a') from paid$$, 'idempotency_mismatch: %', 'or another transaction');
select throws_like($$select reverse_transaction(id, 'a') from sale$$, 'idempotency_mismatch: %', 'or make a reversal');
select throws_like($$select refund(id, 61, 'k') from paid$$, 'insufficient_funds: %', 'a refund does not overdraw');
select is(r.balance, 90.0, 'the last refund may complete the whole') from sale, refund(sale.id, 30, 'c') r;
select throws_like($$select refund(id, 1, 'k') from sale$$, 'refund_too_large: %', 'then nothing is left to refund');
select throws_like($$select reverse_transaction(id, 'k') from sale$$, 'already_reversed: %', 'or to reverse');
select is((r.amount, r.balance)::text, '(90,0)', 'a reversal takes what refunds have left')
from paid, reverse_transaction(paid.id, 'd') r;
select throws_like($$select refund(id, 1, 'k') from paid$$, 'already_reversed: %', 'and no refund follows it');

create temp table cashback as select * from grant_reward('bob', 'pts', 100, 'cashback', pending => true);
create temp table returned as select r.* from cashback, refund(cashback.id, 30, 'returned') r;
select is(state, 'pending', 'the refund of a pending grant is pending, and needs no balance') from returned;
select is((balance, pending_grants)::text, '(0,70)', 'it lessens what is promised') from balances('bob');
select throws_like($$select refund(id, 71, 'k') from cashback$$, 'refund_too_large: %', 'never below nothing');
select throws_like($$select post_pending(id) from returned$$, 'not_pending: %', 'it is not posted alone');
select throws_like($$select void_pending(id) from returned$$, 'not_pending: %', 'or voided alone');
select is(p.balance, 70.0, 'posting the grant pays the rest') from cashback, post_pending(cashback.id) p;
select is(array_agg((kind, amount, balance)::text), array['(refund,-30,70)', '(grant,100,100)'],
    'and the statement shows both')
from statement('bob');

create temp table basket as select * from spend('bob', 'pts', 70, 'basket', pending => true);
create temp table removed as select r.* from basket, refund(basket.id, 20, 'removed') r;
select is((balance, spendable)::text, '(70,20)', 'the refund of a pending spend frees its part') from balances('bob');
select is(balance, 50.0, 'which can be spent') from spend('bob', 'pts', 20, 'freed');
select is(p.balance, 0.0, 'and the spend still posts') from basket, post_pending(basket.id) p;
select is(min(balance), 0.0, 'with no line of the statement overdrawn') from statement('bob');

create temp table cancelled as select * from grant_reward('cy', 'pts', 10, 'cancelled', pending => true);
do $$ begin perform refund(id, 4, 'part'), void_pending(id) from cancelled; end $$;
select is(array_agg(state), '{voided,voided}', 'voiding a transaction voids its refunds')
from transactions where 'cy' in (from_user, to_user);
select is((balance, pending_grants)::text, '(0,0)', 'and leaves nothing') from balances('cy');

select throws_like($$select refund(gen_random_uuid(), 1, 'k')$$, 'unknown_transaction: %',
    'an unknown id is not refunded');
select is_empty('select * from reconcile()', 'the ledger reconciles');

select * from finish();
rollback;
