begin;
set local search_path = earnest, public;
select plan(17);

do $$ begin
    perform tests.set_clock('2026-05-01 12:00Z'), create_currency('pts', 0), create_task('welcome', 'pts', 5);
    perform upsert_user('ann@example.com', 'Europe/Lisbon', 424242424242, '2019-03-07 12:00Z');
    perform upsert_user('ann@example.com', 'Europe/Madrid');
    perform upsert_user('bob'), grant_reward('bob', 'pts', 10, 'b', memo => 'For Bob alone');
    perform grant_reward('ann@example.com', 'pts', 100, 'key of ann@example.com', reference => 'A-1',
        memo => 'Birthday', metadata => '{"street": "Rua Augusta"}');
    perform transfer('ann@example.com', 'bob', 'pts', 1, 'sent', memo => 'Love, Annie');
    perform transfer('bob', 'ann@example.com', 'pts', 2, 'received', memo => 'Get well soon');
    perform claim_task('ann@example.com', 'welcome', 'claim');
    perform record_arrivals('[{"user": "ann@example.com", "kind": "glucose", "occurred_at": "2026-05-01T11:00Z"}]');
    perform run_step('arrivals');
    perform record_arrivals('[{"user": "ann@example.com", "kind": "insulin", "occurred_at": "2026-05-01T11:00Z"},
                              {"user": "bob", "kind": "steps", "occurred_at": "2026-05-01T11:00Z"}]');
    perform recall_answer('users', 'key', 'request');
    perform remember_answer('users', 'key', to_json(suspend_user('ann@example.com', 'Shouted at support')));
end $$;

-- Searches every table, so that one added later cannot be forgotten.
create temp view traces as
select distinct secret
from pg_tables t,
    query_to_xml(format('select r::text from %I.%I r', t.schemaname, t.tablename), false, false, '') content,
    unnest('{
        ann@example.com, 424242424242, Lisbon, Madrid, 2019-03-0, Birthday, Rua Augusta, Annie, Get well, glucose,
        insulin, Shouted
    }'::text[]) secret
where t.schemaname = 'earnest_private' and strpos(content::text, secret) > 0;

select is(count(*), 12::bigint, 'the search finds each personal detail beforehand') from traces;
select is(erase_user('ann@example.com'), '2026-05-01 12:00Z', 'an erasure says when it was made');
select is_empty('select * from traces', 'nothing personal is left in any table');
select is(array_agg(user_ref), '{bob}', 'the user is not listed') from users;
select is(array_agg((user_ref, balance)::text order by user_ref), array['(bob,9)', '(,106)'],
    'their money stays, under an anonymous holder')
from wallet_account_balances where account = 'user';
select is(array_agg(user_ref), '{bob}', 'who is not among the balances of users') from wallet_user_balances;
select is(array_agg((amount, other_user, memo)::text), array['(-2,,)', '(1,,)', '(10,,"For Bob alone")'],
    'others keep their statement and their own memos') from statement('bob');
select is(array_agg(user_ref), '{bob}', 'and their samples') from samples;

select throws_like(format('select ' || call, 'ann@example.com'), 'unknown_user: %',
    'an erased user is unknown to ' || split_part(call, '(', 1))
from unnest(array['get_user(%L)', 'erase_user(%L)', 'statement(%L)', $$balance(%L, 'pts')$$,
    $$grant_reward(%L, 'pts', 1, 'k')$$]) call;

select is((r.from_user, r.amount)::text, '(,10)', 'a grant to them can still be found and refunded')
from find_transactions(reference => 'A-1') t, refund(t.id, 10, 'refund', memo => 'Annie returned it') r;
select is_empty('select * from traces', 'but its memo is not kept');
select ok(r.replayed, 'which does not make a repeat a mismatch')
from find_transactions(reference => 'A-1') t,
    refund(t.id, 10, 'refund', memo => 'Annie returned it') r where t.kind = 'grant';
select is_empty('select * from reconcile()', 'the ledger reconciles');

select * from finish();
rollback;
