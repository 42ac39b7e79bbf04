begin;
select * from no_plan();

select tests.set_clock('2026-06-01T00:00Z');

select is(earnest.recall_answer('upsert_user', 'order-1', 'a')::jsonb, null, 'a new key has no answer');
select is(earnest.remember_answer('upsert_user', 'order-1', '{"n": 0.10}')::text, '{"n": 0.10}',
    'an answer is returned as it was given');
select earnest.remember_answer('upsert_user', 'order-1', '{"n": 2}')::text;
select is(earnest.recall_answer('upsert_user', 'order-1', 'a')::text, '{"n": 0.10, "replayed": true}',
    'a repeat gets the first answer');
select throws_ok($$ select earnest.recall_answer('upsert_user', 'order-1', 'b') $$, 'EA012', null,
    'another request with that key is refused');
select is(earnest.recall_answer('erase_user', 'order-1', 'b')::jsonb, null, 'each scope has keys of its own');
select is_empty($$ select from earnest_private.idempotency_records r where r::text like '%order-1%' $$,
    'keys are stored as hashes');

select tests.set_clock('2026-06-30T23:00Z');
select is(earnest.run_step('idempotency-cleanup'), 0, 'answers are kept for 30 days');
select tests.set_clock('2026-07-01T01:00Z');
select is(earnest.run_step('idempotency-cleanup'), 2, 'and then deleted');
select is(earnest.recall_answer('upsert_user', 'order-1', 'b')::jsonb, null, 'which frees the key');

select earnest.upsert_user(u) from unnest('{ann, bob, cy}'::text[]) u;
select coalesce(earnest.recall_answer('s', k, 'a'), earnest.remember_answer('s', k, a::json, u))::text
from (values
    ('both', '{"from_user": "ann", "to_user": "bob"}', null), ('code', '{"referral_code": "X"}', 'cy'),
    ('gone', '{"referee": "ann", "referrer": "erased meanwhile"}', 'ann'), ('erasure', '{}', 'nobody')
) v (k, a, u);
select is(earnest.recall_answer('s', 'gone', 'a')::text, null, 'an answer that names an erased user is not kept');
select isnt(earnest.recall_answer('s', 'erasure', 'a')::text, null, 'but that of an erasure is');
select isnt(earnest.recall_answer('s', k, 'a')::text, null, k || ' is kept') from unnest('{both, code}'::text[]) k;
select earnest.erase_user(u)::text from unnest('{bob, cy}'::text[]) u;
select is(earnest.recall_answer('s', 'both', 'a')::text, null, 'an answer is erased with the second user it names');
select is(earnest.recall_answer('s', 'code', 'a')::text, null, 'and one that names nobody with the route''s user');

select * from finish();
rollback;
