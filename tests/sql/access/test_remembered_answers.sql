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

select * from finish();
rollback;
