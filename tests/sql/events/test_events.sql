begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select earnest.create_currency('USD', 2), earnest.upsert_user('ada'), earnest.upsert_user('bob');
select earnest.create_task('walk', 'USD', 3, 'daily', arrival_kind => 'steps', min_total => 10);
select earnest.create_task('join', 'USD', 1);

select earnest.grant_reward('bob', 'USD', 1, 'unheard'), tests.walk('bob', '2026-06-10T12:00Z', 10);
select is_empty('table earnest.outbox', 'with no endpoint, nothing is written to the outbox');
select tests.subscribe('tasks', '{task.completed}');
select earnest.grant_reward('bob', 'USD', 1, 'unwanted');
select is_empty('table earnest.outbox', 'nor with one that subscribes to another type');
select tests.subscribe('all');

-- Postings
create temporary table given as
select * from earnest.grant_reward(
    'ada', 'USD', 5, 'k', reason => 'promo', reference => 'order-1', memo => 'Thanks', metadata => '{"a": 1}');
select results_eq($$ select tests.received('all') $$,
    $$ select jsonb_build_object('type', 'transaction.posted', 'timestamp', '2026-06-10T12:00:00Z', 'data', '{
        "kind": "grant", "state": "posted", "from_user": null, "to_user": "ada", "currency": "USD", "amount": "5.00",
        "original_id": null, "reason": "promo", "reference": "order-1", "memo": "Thanks", "metadata": {"a": 1}
    }' || jsonb_build_object('id', id)) from given $$,
    'a posting is an event');
select earnest.grant_reward(
    'ada', 'USD', 5, 'k', reason => 'promo', reference => 'order-1', memo => 'Thanks', metadata => '{"a": 1}');
select is_empty($$ select tests.received('all') $$, 'its replay is none');

savepoint undone;
select earnest.grant_reward('ada', 'USD', 5, 'undone');
rollback to undone;
select is_empty($$ select tests.received('all') $$, 'nor is one that is rolled back');
select throws_like(
    $$ select earnest.grant_rewards('[{"user": "ada", "currency": "USD", "amount": 1, "idempotency_key": "b1"},
        {"user": "bob", "currency": "USD", "amount": 0, "idempotency_key": "b2"}]') $$,
    'invalid_amount: %', 'a batch is refused for its second item');
select is_empty($$ select tests.received('all') $$, 'and its first is no event');

create function pg_temp.news()
returns text[]
language sql
as $$
    select array(
        select concat_ws(' ', e ->> 'type', e #>> '{data, kind}', e #>> '{data, amount}') from tests.received('all') e
    );
$$;

select earnest.grant_rewards('[{"user": "ada", "currency": "USD", "amount": 1, "idempotency_key": "b1"},
    {"user": "bob", "currency": "USD", "amount": 2, "idempotency_key": "b2"}]');
select is(pg_temp.news(), '{transaction.posted grant 1.00, transaction.posted grant 2.00}', 'each of a batch is one');
select earnest.refund(id, 1, 'refund'), earnest.reverse_transaction(id, 'reverse') from given;
select is(pg_temp.news(), '{transaction.posted refund 1.00, transaction.posted reversal 4.00}', 'so is each undoing');
select earnest.void_pending((earnest.grant_reward('ada', 'USD', 7, 'voided', pending => true)).id);
select is(pg_temp.news(), '{transaction.pending grant 7.00, transaction.voided grant 7.00}',
    'a pending transaction is told when it is made, and when it is voided');
select earnest.refund((earnest.grant_reward('ada', 'USD', 8, 'timed', post_at => '2026-06-10T13:00Z')).id, 2, 'less');
select is(pg_temp.news(), '{transaction.pending grant 8.00, transaction.pending refund 2.00}', 'so is its refund');
select tests.set_clock('2026-06-10T13:00Z'), tests.drain('pending-postings');
select is(pg_temp.news(), '{transaction.posted grant 8.00, transaction.posted refund 2.00}',
    'and both are told when they post');

-- Arrivals and tasks
select tests.report(tests.sample('ada', '2026-06-10T11:00Z', 4, 'watch-1')), tests.drain();
select results_eq($$ select e ->> 'type', e -> 'data' from tests.received('all') e $$,
    $$ select 'arrival.reacted', '{
        "user_ref": "ada", "kind": "steps", "local_date": "2026-06-10", "occurred_at": "2026-06-10T11:00:00Z",
        "ref": "watch-1"
    }' || jsonb_build_object('id', id) from earnest.arrival_reactions where user_ref = 'ada' $$,
    'a reaction is an event');
select tests.walk('ada', '2026-06-10T14:00Z', 6);
select is(pg_temp.news(), '{transaction.posted task_reward 3.00, task.completed 3.00}',
    'a later sample makes no second one, but the task that it completes is an event');
select results_eq($$ select e -> 'data' from tests.received('tasks') e $$,
    $$ select '{
        "user_ref": "ada", "task": "walk", "period": "2026-06-10", "currency": "USD", "amount": "3.00",
        "balance": "10.00", "pending": false, "streak": 1, "attempt_id": null
    }' || jsonb_build_object('transaction_id', transaction_id) from earnest.task_completions where user_ref = 'ada' $$,
    'which is all that an endpoint for that type has got');
select earnest.claim_task('ada', 'join', 'k');
select results_eq($$ select e #> '{data, period}' from tests.received('tasks') e $$, $$ values (jsonb 'null') $$,
    'a claim is one too, with no period if the task pays once');

-- The bot
select tests.subscribe('bot', '{telegram.update, telegram.unreachable, telegram.reachable}');
select earnest.upsert_user('ada', telegram_id => 7);
select earnest.record_telegram_update(jsonb_build_object('update_id', n, 'my_chat_member', jsonb_build_object(
    'from', '{"id": 7}'::jsonb, 'chat', '{"id": 7, "type": "private"}'::jsonb, 'date', n,
    'new_chat_member', jsonb_build_object('status', status)
)), 42)::text, tests.drain('telegram-updates')
from (values (1, 'kicked'), (2, 'member')) u (n, status);
select earnest.record_telegram_update('{"update_id": 3, "message": {
    "from": {"id": 7}, "chat": {"id": 7, "type": "private"}, "date": 3, "text": "/ours"}}', 42)::text;
select tests.drain('telegram-updates');
select set_eq(
    $$ select e ->> 'type' as type, e #>> '{data, user_ref}', array(select jsonb_object_keys(e -> 'data') order by 1)
    from tests.received('bot') e $$,
    $$ values ('telegram.unreachable', 'ada', array['reason', 'user_ref']),
        ('telegram.reachable', 'ada', '{reason, user_ref}'),
        ('telegram.update', 'ada', '{bot_id, update, user_ref}') $$,
    'a block, an unblock and an update that Earnest does not handle are events');
select set_eq($$ select payload ->> 'type' from earnest_private.outbox_messages where lane like 'webhook:%' $$,
    $$ select type from earnest.event_types
    where type ~ '^(transaction|arrival|telegram)\.' or type = 'task.completed' $$,
    'these are all the types there are, but for those of test_earning_events.sql');

-- Erasure
select earnest.transfer('ada', 'bob', 'USD', 1, 'to bob'), earnest.transfer('bob', 'ada', 'USD', 1, 'to ada');
select tests.answer_webhooks('all', 500)::text;
select earnest.grant_reward('ada', 'USD', 1, 'under way');
create temporary table under_way as select tests.claim_webhooks('all', 'a') as ids;
select earnest.erase_user('ada')::text;
select is(tests.settle_webhooks('all', 'a', ids, 500), 0, 'an erased user''s event is not tried again') from under_way;
select results_eq(
    $$ select payload #>> '{data, from_user}', payload #>> '{data, to_user}', status::text
    from earnest_private.outbox_messages order by id $$,
    $$ values (null, 'bob', 'delivered'), (null, 'bob', 'pending'), ('bob', null, 'pending') $$,
    'erasure deletes the user''s events, but for the undelivered ones that they share');
select set_eq(
    $$ select message_id from earnest_private.message_attempts
    union all select message_id from earnest_private.outbox_failures $$,
    'select id from earnest_private.outbox_messages', 'with their attempts and failures');

select * from finish();
rollback;
