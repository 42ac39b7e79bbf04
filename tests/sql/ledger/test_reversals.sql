begin;
set local search_path = earnest, public;
select plan(21);

do $$ begin perform create_currency('pts', 0), upsert_user('ann'), upsert_user('bob'); end $$;
create temp table first as select * from grant_reward('ann', 'pts', 10, 'first');
create temp table second as select * from grant_reward('ann', 'pts', 10, 'second');

select is((r.kind, r.state, r.from_user, r.amount, r.balance, r.id = first.id)::text, '(reversal,posted,ann,10,10,f)',
    'a reversal is a new transaction') from first, reverse_transaction(first.id, 'K') r;
select is(array_agg((kind, state, amount)::text),
    array['(reversal,posted,-10)', '(grant,posted,10)', '(grant,reversed,10)'],
    'the original stays on the statement, as reversed') from statement('ann');
select throws_like($$select reverse_transaction(id, 'k') from first$$, 'already_reversed: %', 'it is reversed once');
select throws_like($$select reverse_transaction(id, 'K') from second$$, 'idempotency_mismatch: %''K''%',
    'the key of one reversal is refused, by name, for another transaction');
select is((t.state, balance('ann', 'pts'))::text, '(posted,10)', 'which is untouched')
from second, get_transaction(second.id) t;
select throws_like($$select reverse_transaction(id, 'second') from second$$, 'idempotency_mismatch: %',
    'a reversal needs a key of its own');
select throws_like($$select reverse_transaction(id, 'K', clawback => true) from first$$, 'idempotency_mismatch: %',
    'a clawback is another request');
select throws_like($$select reverse_transaction(id, null) from second$$, 'missing_argument: idempotency_key%',
    'a key is required');

create temp table gift as select * from transfer('ann', 'bob', 'pts', 4, 'gift');
select throws_like($$select refund(id, 1, 'k') from gift$$, 'not_undoable: %transfer%', 'a transfer is not refunded');
select is((r.from_user, r.to_user, r.amount)::text, '(bob,ann,4)', 'it is reversed')
from gift, reverse_transaction(gift.id, 'gift back') r;
select is(r.balance, 10.0, 'and so is a spend')
from spend('ann', 'pts', 3, 'sale') s, reverse_transaction(s.id, 'sale back') r;

do $$ begin
    perform refund(id, 1, 'part') from second;
    perform record_opening_balance('bob', 'pts', 5, 'opening');
    perform create_task('welcome', 'pts', 5), claim_task('bob', 'welcome', 'claim');
end $$;
select throws_like(format('select %s from transactions where kind = %L', call, kind), 'not_undoable: %' || kind || '%',
    format('a transaction of the kind %s refuses %s', kind, call))
from unnest('{reversal,refund,opening_balance,task_reward}'::text[]) kind,
    unnest(array[$$refund(id, 1, 'k')$$, $$reverse_transaction(id, 'k')$$]) call;
select ok(not replayed, 'the key of a claim is not one of the ledger') from grant_reward('bob', 'pts', 5, 'claim');
select is_empty('select * from reconcile()', 'the ledger reconciles');

select * from finish();
rollback;
