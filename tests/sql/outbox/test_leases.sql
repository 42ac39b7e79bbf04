begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), tests.subscribe('shop');
select earnest.create_currency('PTS', 0), earnest.upsert_user('ada');

select index_is_unique('earnest_private', 'outbox_messages', 'uq_outbox_messages_deduplication');
select index_is_unique('earnest_private', 'message_attempts', 'uq_message_attempts_number');
select has_index('earnest_private', 'outbox_messages', 'idx_outbox_messages_queue',
    '{status, lane, available_at, id}'::name[]);

select earnest.grant_reward('ada', 'PTS', 5, 'first');
select is(earnest.get_message(id), o, 'a message is found by its id') from earnest.outbox o;
select throws_like($$ select earnest.get_message(gen_random_uuid()) $$, 'unknown_message: %', 'or refused by name');

-- A worker that outlasts its lease
create temporary table held as select tests.claim_webhooks('shop', 'a') as ids;
select is((select status from earnest.outbox), 'sending', 'a claimed message is being sent');
select tests.set_clock('2026-06-10T12:00:29Z');
select is(tests.claim_webhooks('shop', 'b'), '{}', 'nobody else gets it during the lease');
select tests.set_clock('2026-06-10T12:00:30Z');
select is(tests.claim_webhooks('shop', 'b'), ids, 'when the lease has ended, another worker gets it') from held;
select is(tests.settle_webhooks('shop', 'a', ids, 200), 0, 'the first worker''s success settles nothing') from held;
select is(tests.settle_webhooks('shop', 'a', ids, 410), 0, 'nor does its failure') from held;
select ok((select enabled from earnest.webhooks), 'nor does its 410 disable the endpoint');
select is((select status from earnest.outbox), 'sending', 'the second worker still holds the message');
select tests.set_clock('2026-06-10T12:00:31Z');
select is(tests.settle_webhooks('shop', 'b', ids, 503), 1, 'and settles it') from held;
select is(tests.settle_webhooks('shop', 'b', ids, 503), 0, 'once, however often it reports') from held;
select results_eq('select status, attempts, last_error from earnest.outbox', $$ values ('pending', 2, 'HTTP 503') $$,
    'the message waits for its next try, with the last error');

-- The record
select tests.set_clock('2026-06-10T13:00Z'), tests.answer_webhooks('shop', null, 'no answer in 20 seconds');
select tests.set_clock('2026-06-10T14:00Z'), tests.answer_webhooks('shop', 204);
select results_eq(
    $$ select number, outcome, status_code::integer, error, finished_at - started_at
    from earnest.message_attempts order by number $$,
    $$ values (1, 'failed', null, 'the worker did not report before its lease ended', interval '30 s'),
        (2, 'failed', 503, 'HTTP 503', '1 s'), (3, 'failed', null, 'no answer in 20 seconds', '0'),
        (4, 'delivered', 204, null, '0') $$,
    'each attempt has one row, and each that failed has one error');
select results_eq('select status, last_error, next_try_at, finished_at from earnest.outbox',
    $$ values ('delivered', null, null::timestamptz, timestamptz '2026-06-10T14:00Z') $$, 'the message is delivered');
select tests.set_clock('2026-06-11T00:00Z');
select is(tests.claim_webhooks('shop', 'c'), '{}', 'and is never claimed again');

select earnest.grant_reward('ada', 'PTS', 5, 'late');
update held set ids = tests.claim_webhooks('shop', 'c');
select tests.set_clock('2026-06-11T01:00Z');
select is(tests.settle_webhooks('shop', 'c', ids, 200), 1, 'a late report counts while no rival has claimed') from held;

-- Batches
select earnest.grant_reward('ada', 'PTS', n, 'batch' || n) from generate_series(1, 3) n;
update held set ids = tests.claim_webhooks('shop', 'd', 2);
select is(earnest.settle_webhooks(tests.endpoint_id('shop'), tests.token('d'), ids, '{200, 302}'), 2,
    'a claim takes no more than its batch') from held;
select results_eq(
    $$ select payload #>> '{data, amount}', status::text, attempts from earnest_private.outbox_messages
    where created_at = '2026-06-11T01:00Z' order by id $$,
    $$ values ('1', 'delivered', 1), ('2', 'pending', 1), ('3', 'pending', 0) $$,
    'it takes the oldest, and each has its own outcome');
select throws_like($$ select tests.claim_webhooks('shop', 'e', 1001) $$, '%batch_size%', 'a batch has a limit');
select is_empty($$ select 1 from earnest.claim_webhooks(tests.endpoint_id('shop'), null, 10) $$,
    'nothing is claimed without a token');

-- The hold
select earnest.configure(hold_effects => true), tests.set_clock('2026-06-11T02:00Z');
select is((earnest.grant_reward('ada', 'PTS', 4, 'held')).state, 'posted', 'money moves while effects are held');
select is_empty('select 1 from earnest.due_webhooks()', 'but no endpoint is due');
select is(tests.claim_webhooks('shop', 'f'), '{}', 'and no message can be claimed');
select is((select ok from earnest.status where (section, item) = ('effects', 'hold')), false,
    'the status points the hold out');
select ok((earnest.configure(lines_per_day => 5)).hold_effects, 'changing another setting keeps the hold');
select earnest.configure(hold_effects => false);
select is(tests.answer_webhooks('shop', 200), 3, 'when it is lifted, all that waited goes out');

-- A message that takes down every worker that tries it
select earnest.grant_reward('ada', 'PTS', 5, 'poison');
select is(sum(cardinality(c.ids)), 21::bigint, 'a message that is never reported on is not claimed for ever')
from generate_series(1, 30) n, lateral (
    select tests.set_clock(timestamptz '2026-06-12Z' + n * interval '1 min'), tests.claim_webhooks('shop', 'w' || n) ids
) c;
select results_eq('select status, attempts from earnest.list_dead_messages()', $$ values ('dead', 21) $$,
    'and is then dead');

select * from finish();
rollback;
