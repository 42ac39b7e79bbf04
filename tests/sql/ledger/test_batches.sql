begin;
set local search_path = earnest, public;
select plan(31);

do $$ begin perform create_currency('usd', 2), upsert_user('ann'), upsert_user('bob'), upsert_user('7'); end $$;

create temp table batch as select '[
    {"user": "bob", "currency": "usd", "amount": "1.50", "idempotency_key": "a"},
    {"user": "ann", "currency": "usd", "amount": 2, "idempotency_key": "b", "reason": "r", "reference": "o",
    "memo": "m", "metadata": {"a": 1}},
    {"user": "bob", "currency": "usd", "amount": 3, "idempotency_key": "c", "pending": null, "metadata": null},
    {"user": 7, "currency": "usd", "amount": 4, "idempotency_key": 4, "post_at": "2999-01-01T02:00:00+02:00"},
    {"user": "bob", "currency": "usd", "amount": 1.5, "idempotency_key": "a"}
]'::jsonb as grants;

select is(array_agg((to_user, state, amount, balance, replayed)::text),
    array['(bob,posted,1.50,1.50,f)', '(ann,posted,2.00,2.00,f)', '(bob,posted,3.00,4.50,f)', '(7,pending,4.00,,f)',
    '(bob,posted,1.50,1.50,t)'],
    'a batch answers in the order given, and pays a repeated item once') from batch, grant_rewards(grants);
select is(array_agg(replayed), '{t,t,t,t,t}', 'a repeated batch is all replays') from batch, grant_rewards(grants);
select ok(replayed, 'an item and a single grant are the same request')
from grant_reward('ann', 'usd', 2, 'b', reason => 'r', reference => 'o', memo => 'm', metadata => '{"a": 1}');
select is(post_at, '2999-01-01Z', 'an item may set a time') from pending_transactions('7');
select is_empty($$select grant_rewards('[]')$$, 'an empty batch makes no grant');

select throws_like(
    format('select grant_rewards(%L)',
    jsonb_build_array(good, good || '{"user": "bob", "idempotency_key": "y"}' || change)),
    refusal || ': item 2: %', format('an item with %s is refused by its position', change))
from (values ('{"user": "ann", "currency": "usd", "amount": 1, "idempotency_key": "x"}'::jsonb)) item (good)
cross join (values
    ('{"user": "abe"}'::jsonb, 'unknown_user'), ('{"user": null}', 'missing_argument'),
    ('{"user": ["ann"]}', 'invalid_argument'),
    ('{"currency": "eur"}', 'unknown_currency'), ('{"amount": "NaN"}', 'invalid_argument'),
    ('{"amount": "1,5"}', 'invalid_argument'),
    ('{"amount": "1_000"}', 'invalid_argument'), ('{"amount": true}', 'invalid_argument'),
    ('{"amount": null}', 'invalid_amount'),
    ('{"amount": -1}', 'invalid_amount'), ('{"amount": 0.001}', 'amount_too_precise'),
    ('{"amount": "1e1000"}', 'limit_exceeded'),
    ('{"idempotency_key": "x"}', 'idempotency_mismatch'), ('{"idempotency_key": null}', 'missing_argument'),
    ('{"pending": "yes"}', 'invalid_argument'), ('{"pendng": true}', 'unknown_field'),
    ('{"metadata": "a"}', 'invalid_argument'),
    ('{"post_at": "tomorrow"}', 'invalid_time'), ('{"post_at": "2030-01-01T00:00:00"}', 'invalid_time'),
    ('{"void_at": "2030-02-30T00:00:00Z"}', 'invalid_time')
) changes (change, refusal);
select is(balance('ann', 'usd'), 2.00, 'and the good item before it is not paid');

select throws_like($$select grant_rewards('[1]')$$, 'invalid_argument: item 1: %', 'an item is an object');
select throws_like($$select grant_rewards('{}')$$, 'invalid_argument: grants%', 'a batch is an array');
select throws_like($$select grant_rewards(null)$$, 'invalid_argument: grants%', 'and is required');
select throws_like($$select grant_rewards(jsonb_agg('{}'::jsonb)) from generate_series(1, 10001)$$,
    'limit_exceeded: %10,000%',
    'a batch of 10,001 is refused for its size');
select throws_like($$select grant_rewards(jsonb_agg('{}'::jsonb)) from generate_series(1, 10000)$$,
    'missing_argument: item 1: %',
    'and one of 10,000 is read');

select * from finish();
rollback;
