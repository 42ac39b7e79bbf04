begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select earnest.create_currency('PTS', 0), earnest.upsert_user('ada');

select throws_like(format($$ select earnest.create_webhook('x', %L, '\x00') $$, url), 'invalid_url: url must %',
    'refused: ' || left(coalesce(url, 'no URL'), 40))
from unnest(array[
    null, '', 'shop.example', 'ftp://shop.example', 'https://', 'https://ann:pw@shop.example',
    'https://shop.example/#x', 'https://shop.example/a b', e'https://shop.example/\n',
    'https://shop.example/' || repeat('a', 2000)
]) url;
select throws_like($$ select tests.subscribe('x', '{task.done}') $$, '%an event type%task.done%', 'an unknown type');
select throws_like($$ select tests.subscribe('x', '{null}') $$, '%an event type%', 'a null type');
select throws_like($$ select earnest.create_webhook('x', 'https://shop.example', null) $$, 'missing_argument: %',
    'no secret');
select throws_like(call, 'unknown_webhook: %', 'refused by name: ' || call)
from unnest(array[
    $$ select earnest.update_webhook('x') $$, $$ select earnest.delete_webhook('x') $$,
    $$ select earnest.rotate_webhook_secret('x', '\x00') $$
]) call;

select tests.subscribe('shop', '{task.completed, task.completed}'), tests.subscribe('crm');
select throws_like($$ select tests.subscribe('shop') $$, 'webhook_exists: %', 'a name is taken once');
select results_eq(
    $$ select url, event_types, enabled from earnest.update_webhook('shop', url => 'https://shop.example/?a=1') $$,
    $$ values ('https://shop.example/?a=1', array['task.completed'], true) $$, 'an update keeps what it leaves out');
select is((earnest.update_webhook('shop', event_types => '{}')).event_types, null, 'no types means all');

select is_empty('select earnest.due_webhooks()', 'an endpoint with nothing to get is not due');
select earnest.grant_reward('ada', 'PTS', 1, 'a');
select is((select count(distinct id) from earnest.outbox), 2::bigint, 'each endpoint has a message of its own');

-- Gone
select tests.answer_webhooks('shop', 410)::text;
select results_eq('select webhook::text collate "default", disabled_reason from earnest.webhooks where not enabled',
    $$ values ('shop', 'it answered 410 Gone') $$, 'a 410 disables that endpoint');
select tests.set_clock('2026-06-10T13:00Z'), earnest.grant_reward('ada', 'PTS', 2, 'b');
select results_eq('select endpoint_id from earnest.due_webhooks()', $$ values (tests.endpoint_id('crm')) $$,
    'it is not due');
select is(tests.claim_webhooks('shop', 'a'), '{}', 'and nothing is claimed for it');
select earnest.update_webhook('shop', enabled => true);
select results_eq($$ select e #>> '{data, amount}' from tests.received('shop') e $$, array['1'],
    'once enabled, it gets what it had queued, and not what happened meanwhile');

-- Secrets
select earnest.rotate_webhook_secret('crm', '\x01');
select tests.set_clock('2026-06-11T12:59Z');
select is(sealed_secrets, '{01 webhook crm, 00 webhook crm}', 'after a rotation both secrets sign')
from earnest.due_webhooks();
select tests.set_clock('2026-06-11T13:00Z');
select is(sealed_secrets, '{01 webhook crm}', 'for 24 hours') from earnest.due_webhooks();
select bag_eq('select sealed from earnest.sealed_values', array['01 webhook crm', '00 webhook shop'],
    'then the old one needs no key any more');
select earnest.rotate_webhook_secret('crm', '\x02', overlap_hours => 0);
select is(sealed_secrets, '{02 webhook crm}', 'with no overlap, it stops at once') from earnest.due_webhooks();
select throws_like($$ select earnest.rotate_webhook_secret('crm', '\x03', -1) $$, '%overlap_hours%', 'no less');
select is(earnest.reseal('00 webhook crm', '\xff'), false, 'a secret that has changed since it was read stays');
select is(earnest.reseal('02 webhook crm', '\x04'), true, 'the current one is encrypted again');
select is(sealed_secrets, '{04 webhook crm}', 'in its place') from earnest.due_webhooks();

-- Removal
select tests.exhaust_webhooks('crm')::text, earnest.grant_reward('ada', 'PTS', 3, 'c');
select is(earnest.delete_webhook('crm'), 3, 'deleting an endpoint discards what is pending or dead');
select tests.subscribe('crm');
select is_empty($$ select tests.received('crm') $$, 'a new one of that name starts with nothing');
select is(tests.answer_webhooks('shop', 200), 1, 'and the others keep theirs');

select * from finish();
rollback;
