begin;
set local search_path = earnest, public;
select plan(13);

-- Two sets of users get the same grants: those named "one ..." singly, and those named "all ..." as a batch.
do $$ begin
    perform tests.set_clock('2030-01-01Z');
    perform create_currency('usd', 2), create_currency('pts', 0), create_webhook('app', 'http://127.0.0.1/', '');
    perform upsert_user(way || ' ' || name)
    from unnest('{one, all}'::text[]) way, unnest('{ann, bob, cy}'::text[]) name;
    perform grant_reward(way || ' ann', 'usd', 5, way) from unnest('{one, all}'::text[]) way;
    -- The clock has stepped back since that entry.
    perform tests.set_clock('2029-12-31Z');
end $$;

create temp table items as
select way, place, way || ' ' || name as "user", currency, amount, way || place as idempotency_key, reason, reference
from unnest('{one, all}'::text[]) way
cross join (values
    (1, 'bob', 'usd', 1.5, null, null), (2, 'ann', 'usd', 2, 'r', 'o'), (3, 'bob', 'pts', 3.0, null, 'o'),
    (4, 'bob', 'usd', 0.25, 'r', null), (5, 'ann', 'usd', 1e30, null, null), (6, 'cy', 'pts', 1, null, null)
) i (place, name, currency, amount, reason, reference);

create temp view batch as
select jsonb_agg(to_jsonb(i) - '{way, place}'::text[] order by place) as grants from items i where way = 'all';

create temp table answers as
select way, place, p.* from (select * from items where way = 'one' order by place) i,
    grant_reward("user", currency, amount, idempotency_key, reason => reason, reference => reference) p;

-- A batch that fell back on post() would pass for the wrong reason.
alter function earnest.grant_reward rename to hidden;
insert into answers select 'all', ordinality, id, kind, state, from_user, to_user, currency, amount, balance,
    created_at, replayed
from batch, grant_rewards(grants) with ordinality;
alter function earnest.hidden rename to grant_reward;

create temp view written as
select
    a.way, a.place,
    (to_jsonb(a) - '{way, id, to_user}'::text[])::text as answer,
    (to_jsonb(t) - '{id, public_id, to_account_id}'::text[])::text as transaction,
    rank() over (partition by a.way order by t.id) as transaction_place,
    array(
        select (e.created_at, e.account_id = t.to_account_id, least(e.account_id, 0), e.amount, e.balance_after)::text
        from earnest_private.ledger_entries e where e.transaction_id = t.id order by e.id
    ) as entries,
    array(
        select replace((m.payload #- '{data, id}')::text, a.way || ' ', '') from earnest_private.outbox_messages m
        where m.payload #>> '{data, id}' = a.id::text
    ) as events
from answers a join earnest_private.ledger_transactions t on t.public_id = a.id;

select results_eq(
    format($$select %I from written where way = 'all' order by place$$, part),
    format($$select %I from written where way = 'one' order by place$$, part),
    format('a plain batch and single grants agree in %s', part))
from unnest('{answer, transaction, transaction_place, entries, events}'::text[]) part;
select is(sum(cardinality(events)), 12::bigint, 'every one of them was announced') from written;
select is(balance('all bob', 'usd'), 1.75, 'a later item sees what an earlier one paid');
select is_empty('select * from reconcile()', 'the ledger reconciles');

select is(array_agg(replayed), '{t,t,t,t,t,t}', 'its repeat is all replays') from batch, grant_rewards(grants);
select ok(replayed, 'and so is a single grant with one of its keys') from grant_reward('all cy', 'pts', 1, 'all6');
select is(array_agg((balance, replayed)::text), '{"(3,f)","(1,t)"}', 'a repeat among new items is paid once')
from grant_rewards('[{"user": "all cy", "currency": "pts", "amount": 2, "idempotency_key": "new"},
    {"user": "all cy", "currency": "pts", "amount": 1, "idempotency_key": "all6"}]');

do $$ begin perform suspend_user('all bob', 'fraud'); end $$;
select throws_like($$select grant_rewards('[{"user": "all cy", "currency": "pts", "amount": 2, "idempotency_key": "x"},
    {"user": "all bob", "currency": "pts", "amount": 1, "idempotency_key": "y"}]')$$,
    'user_suspended: item 2: %', 'a suspended user refuses the batch');
select is(balance('all cy', 'pts'), 3::numeric, 'and nobody in it is paid');

select * from finish();
rollback;
