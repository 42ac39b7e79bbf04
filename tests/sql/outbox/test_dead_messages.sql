begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), tests.subscribe('shop'), tests.subscribe('crm');
select earnest.create_currency('PTS', 0), earnest.upsert_user('ada');
select earnest.grant_reward('ada', 'PTS', n, 'k' || n) from generate_series(1, 3) n;

select is(tests.exhaust_webhooks('shop'), '{5 s, 5 min, 30 min, 2 h, 5 h, 10 h, 14 h, 20 h, 24 h}',
    'a webhook is retried on the schedule of Standard Webhooks');
select results_eq('select lane, status, attempts, last_error from earnest.list_dead_messages()',
    $$ select 'webhook:shop' collate "C", 'dead', 10, 'HTTP 500' from generate_series(1, 3) $$,
    'then it is dead, and listed with its error');
select is((select ok from earnest.status where item = 'dead or unknown'), false, 'the status points that out');

create temporary table listed as select * from earnest.list_dead_messages() with ordinality;
select results_eq('select id from earnest.list_dead_messages(page_size => 2)',
    'select id from listed where ordinality <= 2 order by ordinality', 'the list comes in pages');
select results_eq('select d.id from listed l, earnest.list_dead_messages(l.id::text) d where l.ordinality = 2',
    'select id from listed where ordinality = 3', 'each goes on from the last id of the one before');
select throws_like(format('select earnest.list_dead_messages(%L)', c), 'invalid_cursor: %', 'no other cursor is taken')
from unnest(array['x', gen_random_uuid()::text]) c;

select is((earnest.retry_message(id)).status, 'pending', 'a dead message is retried by hand')
from listed where ordinality = 1;
select throws_like($$ select earnest.retry_message(id) from listed where ordinality = 1 $$,
    'not_retryable: % is pending', 'one that is not dead is refused');
select is(tests.answer_webhooks('shop', 500), 1, 'it is due at once');
select results_eq(
    $$ select o.attempts, o.next_try_at - earnest_private.clock() from earnest.outbox o join listed l using (id)
    where l.ordinality = 1 $$,
    $$ values (11, interval '5 s') $$, 'its attempts count on, and its schedule starts anew');
select is(tests.answer_webhooks('shop', 200), 0, 'it is not tried before its time');

select tests.exhaust_webhooks('crm')::text;
select is(earnest.retry_dead_messages('webhook:shop'), 2, 'the dead of one lane are retried together');
select is(earnest.retry_dead_messages(), 3, 'or those of all');
select is_empty('select earnest.list_dead_messages()', 'which leaves none');

select * from finish();
rollback;
