begin;
set local search_path = earnest, tests, public;
select plan(30);

do $$ begin perform set_clock('2026-05-01 12:00Z'), upsert_user('ann', telegram_id => 1), bot_subscribe(); end $$;
create function pg_temp.help(p_update_id bigint) returns jsonb language sql as $$
    select jsonb_build_object('update_id', p_update_id, 'message', bot_private(1) || '{"text": "/help"}');
$$;

select ok(record_telegram_update(pg_temp.help(727334708), 1), 'an update is stored');
select ok(not record_telegram_update(pg_temp.help(727334708), 1), 'once');
select ok(record_telegram_update(pg_temp.help(117314199), 1), 'a lower id is a new update');
select ok(record_telegram_update(pg_temp.help(727334708), 2), 'and so is the same id for another bot');
select is(bot_texts(), '{}', 'storing does not process');
select is(run_step('telegram-updates'), 3, 'the step does');
select is(cardinality(bot_texts()), 3, 'and answers each');
select is_empty('select from earnest_private.telegram_updates where body is not null', 'what was said is not kept');
select ok(not record_telegram_update(pg_temp.help(727334708), 1), 'but a late redelivery is still known');

select throws_like(format('select record_telegram_update(%L, 1)', u), 'invalid_argument: update_id%', 'refuses ' || u)
from unnest(array['{}', '[]', '7', '{"update_id": "7"}', '{"update_id": 1.5}', '{"update_id": 1e30}']) u;
select throws_like('select record_telegram_update(pg_temp.help(1), null)', 'invalid_argument: bot_id%', 'so is no bot');

do $$ begin
    perform bot_ask(1, '/shop'), bot_ask(7, 'hello'), bot_ask(1, '/help');
    perform bot_ask(1, '/start'), bot_ask(1, '/start Ref_1');
    perform bot_receive(jsonb_build_object(
        'message', bot_private(1) || '{"text": "/balance", "chat": {"id": -5, "type": "group"}}'
    ));
    perform bot_tap(1, 'buy:1');
    perform bot_receive('{"poll": {"id": "p"}}');
end $$;
select results_eq(
    $$select e ->> 'user_ref', coalesce(e #>> '{update,message,text}', e #>> '{update,callback_query,data}')
    from bot_events('telegram.update') e$$,
    $$values ('ann', '/shop'), (null, 'hello'), ('ann', '/start'), ('ann', '/start Ref_1'), ('ann', '/balance'),
        ('ann', 'buy:1'), (null, null)$$,
    'other commands, talk, deep links, groups, other buttons and other kinds of update become events'
);
select is(bot_texts(), '{}', 'a balance is never told to a group');
select is((select count(*) from users), 1::bigint, 'and what Earnest does not handle creates no user');

do $$ begin
    perform record_telegram_update(pg_temp.help(50), 1);
    perform erase_user('ann');
    perform record_telegram_update(pg_temp.help(50), 1), run_step('telegram-updates');
end $$;
select is_empty('select from users', 'a waiting update does not bring an erased user back');

do $$ begin
    perform bot_receive(jsonb_build_object('message', bot_private(2) || '{"text": "/help", "date": "never"}'));
end $$;
select isnt(bot_ask(2, '/help'), null, 'an update that fails holds up no other');
do $$ begin perform bot_wait('5 minutes'), run_step('telegram-updates') from generate_series(1, 4); end $$;
select results_eq(
    $$select processing_status::text, failures, last_error like '%never%'
    from earnest_private.telegram_updates where body is not null$$,
    $$values ('set_aside', 5, true)$$, 'and is set aside with its error'
);

do $$ begin perform bot_wait('25 hours'); end $$;
select is(run_step('telegram-update-cleanup'), 0, 'updates are kept while Telegram may redeliver them');
do $$ begin perform bot_wait('48 hours'), run_step('telegram-update-cleanup'); end $$;
select results_eq(
    'select processing_status::text from earnest_private.telegram_updates', $$values ('set_aside')$$,
    'then pruned, but for those set aside'
);
do $$ begin perform bot_wait('648 hours'), run_step('telegram-update-cleanup'); end $$;
select is_empty('select from earnest_private.telegram_updates', 'which go after 30 days');

create temp table worker as select gen_random_uuid() as a, gen_random_uuid() as b;
select ok(hold_telegram_polling(1, a, 30), 'a worker gets the turn to poll') from worker;
select ok(not hold_telegram_polling(1, b, 30), 'and another does not') from worker;
select ok(hold_telegram_polling(1, a, 0) and hold_telegram_polling(1, b, 30), 'until it is given up') from worker;
do $$ begin perform bot_wait('30 seconds'); end $$;
select ok(hold_telegram_polling(1, a, 30), 'or runs out') from worker;
do $$ begin perform configure(hold_effects => true); end $$;
select ok(not hold_telegram_polling(1, a, 30), 'nobody polls while effects are held') from worker;

select * from finish();
rollback;
