begin;
set local search_path = earnest, public;
select plan(29);

do $$ begin
    perform tests.set_clock('2026-05-01 12:00Z'), create_currency('usd', 2), create_currency('pts', 0);
    perform upsert_user('ann'), upsert_user('bob');
end $$;

create temp table requests (place serial, name text, call text, answer jsonb);
insert into requests (name, call) values
    ('a grant', $$grant_reward('ann', 'usd', 100, 'grant', false, 'reason', 'reference', 'memo', '{"a": 1}')$$),
    ('a spend', $$spend('ann', 'usd', 10, 'spend')$$),
    ('a transfer', $$transfer('ann', 'bob', 'usd', 10, 'transfer')$$),
    ('an opening balance', $$record_opening_balance('ann', 'usd', 10, 'opening')$$),
    ('a pending spend', $$spend('ann', 'usd', 20, 'held', pending => true, reason => 'held')$$),
    ('a refund of a pending spend',
        $$refund((select id from transactions where reason = 'held' and kind = 'spend'), 5, 'less')$$),
    ('a refund', $$refund((select id from transactions where kind = 'grant'), 5, 'refund')$$),
    ('a reversal', $$reverse_transaction((select id from transactions where kind = 'transfer'), 'reversal')$$);

create function pg_temp.answer(call text, out answer jsonb) language plpgsql as $$
begin
    execute 'select to_jsonb(p) from ' || call || ' p' into answer;
end $$;

-- Afterwards everything changes that could sway a second answer: the time, states, the balance and the right to spend.
do $$
declare
    v_request record;
begin
    for v_request in select * from requests order by place loop
        update requests set answer = pg_temp.answer(call) where place = v_request.place;
    end loop;
    perform tests.set_clock('2036-05-01 12:00Z');
    perform post_pending(id) from transactions where reason = 'held' and kind = 'spend';
    perform reverse_transaction(id, 'clawback', clawback => true) from transactions where kind = 'grant';
    perform suspend_user('ann');
end $$;

select is(pg_temp.answer(call), answer || '{"replayed": true}', name || ' repeated ten years on gets its first answer')
from requests;
select is(count(*), 9::bigint, 'and writes nothing') from transactions;
select is(count(*), 8::bigint, 'no first answer said that it was a replay')
from requests where answer @> '{"replayed": false}';

do $$ begin
    perform unsuspend_user('ann'), grant_reward('ann', 'usd', 1000, 'more');
    perform grant_reward('ann', 'usd', 10, 'K', reason => 'r', reference => 'o', memo => 'm',
        metadata => '{"a": 1, "b": 2}');
end $$;

select ok(replayed, 'the spelling of an amount or of metadata does not make another request')
from grant_reward('ann', 'usd', 10.000, 'K', false, 'r', 'o', 'm', '{"b":2,"a":1}');
select throws_like('select ' || call, 'idempotency_mismatch: %''K''%', 'the same key is refused with ' || change)
from (values
    ('another user', $$grant_reward('bob', 'usd', 10, 'K', false, 'r', 'o', 'm', '{"a": 1, "b": 2}')$$),
    ('another currency', $$grant_reward('ann', 'pts', 10, 'K', false, 'r', 'o', 'm', '{"a": 1, "b": 2}')$$),
    ('another amount', $$grant_reward('ann', 'usd', 11, 'K', false, 'r', 'o', 'm', '{"a": 1, "b": 2}')$$),
    ('pending', $$grant_reward('ann', 'usd', 10, 'K', true, 'r', 'o', 'm', '{"a": 1, "b": 2}')$$),
    ('no reason', $$grant_reward('ann', 'usd', 10, 'K', false, null, 'o', 'm', '{"a": 1, "b": 2}')$$),
    ('another reference', $$grant_reward('ann', 'usd', 10, 'K', false, 'r', 'x', 'm', '{"a": 1, "b": 2}')$$),
    ('another memo', $$grant_reward('ann', 'usd', 10, 'K', false, 'r', 'o', 'x', '{"a": 1, "b": 2}')$$),
    ('other metadata', $$grant_reward('ann', 'usd', 10, 'K', false, 'r', 'o', 'm', '{"a": 1}')$$),
    ('a spend', $$spend('ann', 'usd', 10, 'K', false, 'r', 'o', 'm', '{"a": 1, "b": 2}')$$),
    ('an opening balance', $$record_opening_balance('ann', 'usd', 10, 'K', 'r', 'o', 'm', '{"a": 1, "b": 2}')$$)
) others (change, call);

select throws_like($$select spend('bob', 'usd', 5, 'retried')$$, 'insufficient_funds: %', 'a spend is refused');
select ok(not replayed, 'which uses up no key') from grant_reward('bob', 'usd', 5, 'retried');
select ok(not replayed, 'keys differ by case') from grant_reward('bob', 'usd', 5, 'k');
select ok(not replayed, 'a key may have 255 characters') from grant_reward('bob', 'usd', 5, repeat('é', 255));
select throws_like($$select grant_reward('bob', 'usd', 5, repeat('é', 256))$$, 'limit_exceeded: idempotency_key%255%',
    'and no more');
select throws_like($$select grant_reward('bob', 'usd', 5, null)$$, 'missing_argument: idempotency_key%',
    'a key is required');
select throws_like($$select grant_reward('bob', 'usd', 5, '')$$, 'invalid_name: idempotency_key%', 'and is not empty');
select is_empty($$select from earnest_private.ledger_transactions t where t::text like '%retried%'$$,
    'no key is stored in clear');

select * from finish();
rollback;
