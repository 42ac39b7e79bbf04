begin;
set local search_path = earnest, public;
select plan(31);

do $$ begin
    perform tests.set_clock('2026-05-01 12:00Z'), create_currency('pts', 0), upsert_user('ann'), upsert_user('bob');
end $$;
create temp view ann as select (balance, spendable, pending_spends, pending_grants)::text as wallet
from balances('ann');

create temp table promised as select * from grant_reward('ann', 'pts', 5000, 'promised', pending => true);
select is((state, balance)::text, '(pending,)', 'a pending grant has no balance to report') from promised;
select is(wallet, '(0,0,0,5000)', 'it is shown apart from the balance') from ann;
select is(array_agg(distinct balance), '{0}', 'and changes no account') from wallet_account_balances;
select is_empty($$select * from statement('ann')$$, 'nor the statement');
select throws_like($$select spend('ann', 'pts', 1, 'k')$$, 'insufficient_funds: %', 'it cannot be spent');
select throws_like($$select reverse_transaction(id, 'k') from promised$$, 'not_undoable: %pending grant%',
    'or reversed');

do $$ begin perform tests.set_clock('2026-05-02 12:00Z'); end $$;
select is((p.id = promised.id, p.state, p.balance, p.replayed)::text, '(t,posted,5000,f)',
    'posting it pays, under the same id')
from promised, post_pending(promised.id) p;
select is((created_at, posted_at), ('2026-05-01 12:00Z'::timestamptz, '2026-05-02 12:00Z'::timestamptz),
    'it is dated at posting')
from transactions;
select is(balance('ann', 'pts', '2026-05-02 11:59Z'), 0.0, 'so no past balance changes');
select throws_like($$select post_pending(id) from promised$$, 'not_pending: %posted', 'it is not posted twice');
select throws_like($$select void_pending(id) from promised$$, 'not_pending: %posted', 'nor voided afterwards');

create temp table holds as select n, (spend('ann', 'pts', 1000, 'hold ' || n, pending => true)).id
from generate_series(1, 5) n;
select throws_like($$select spend('ann', 'pts', 1000, 'hold 6', pending => true)$$,
    'insufficient_funds: %can spend 0 %',
    'the sixth pending spend of 1,000 from 5,000 is refused');
select is(wallet, '(5000,0,5000,0)', 'the balance reads 5,000 and the spendable amount 0') from ann;
select throws_like($$select transfer('ann', 'bob', 'pts', 1, 'k')$$, 'insufficient_funds: %',
    'what is reserved cannot be given away');
select throws_like($$select refund(id, 1, 'k') from promised$$, 'insufficient_funds: %',
    'or taken back without a clawback');

select is(array_agg(n order by p.ordinality), '{5,4,3}', 'pending transactions are listed newest first')
from pending_transactions('ann', page_size => 3) with ordinality p join holds using (id);
select is(array_agg(n order by p.ordinality), '{2,1}', 'and go on from a cursor')
from pending_transactions('ann', (select id::text from holds where n = 3)) with ordinality p join holds using (id);
select is_empty($$select * from pending_transactions('bob')$$, 'each user has their own');

select is(p.state, 'voided', 'a pending spend can be voided') from holds, void_pending(holds.id) p where n = 1;
select is(wallet, '(5000,1000,4000,0)', 'which frees what it reserved') from ann;
select throws_like(format('select %s from holds where n = 1', call), refusal, 'a voided transaction refuses ' || call)
from (values
    ('void_pending(id)', 'not_pending: %voided'), ('post_pending(id)', 'not_pending: %voided'),
    ($$refund(id, 1, 'k')$$, 'not_undoable: %voided%'), ($$reverse_transaction(id, 'k')$$, 'not_undoable: %voided%')
) calls (call, refusal);
select is(wallet, '(5000,1000,4000,0)', 'and nothing moves') from ann;
select is((t.posted_at, t.voided_at), (null::timestamptz, '2026-05-02 12:00Z'::timestamptz),
    'it records when it was voided')
from holds, get_transaction(holds.id) t where n = 1;

select is(p.balance, 4000.0, 'a pending spend can be posted') from holds, post_pending(holds.id) p where n = 2;
select is(wallet, '(4000,1000,3000,0)', 'and is then not counted twice') from ann;

select throws_like($$select post_pending(gen_random_uuid())$$, 'unknown_transaction: %', 'an unknown id is not posted');
select throws_like($$select void_pending(null)$$, 'missing_argument: id%', 'an id is required');
select is_empty('select * from reconcile()', 'the ledger reconciles');

select * from finish();
rollback;
