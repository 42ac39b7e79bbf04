begin;
set local search_path = earnest, tests, public;
select plan(13);

do $$ begin perform set_clock('2026-05-01 12:00Z'), upsert_user('ann', telegram_id => 1), bot_subscribe(); end $$;
create temp table queued as select id from send_message('ann', 'Hello', 'k');

do $$ begin perform bot_membership(1, 'kicked', 100, 9010); end $$;
select is(bot_texts(), '{}', 'a queued message is not sent to someone who has since blocked the bot');
select is((m.status, m.attempts, m.last_error)::text, '(dropped,0,"the user blocked the bot")', 'it is dropped')
from queued, get_message(queued.id) m;
do $$ begin perform bot_membership(1, 'member', 200, 9020); end $$;
select ok(bot_reaches('ann'), 'an unblock makes them reachable');
select is(count(*), 1::bigint, t || ' is told once')
from unnest('{telegram.unreachable, telegram.reachable}'::text[]) t, bot_events(t) group by t;

do $$ begin perform bot_membership(1, 'kicked', 150, 9015); end $$;
select ok(bot_reaches('ann'), 'a block that arrives after its unblock is ignored');
do $$ begin perform bot_membership(1, 'kicked', 200, 9019); end $$;
select ok(bot_reaches('ann'), 'even one of the same second');
do $$ begin perform bot_membership(1, 'kicked', 300, 8000), bot_membership(1, 'member', 250, 9025); end $$;
select ok(not bot_reaches('ann'), 'and so is an unblock that arrives after a later block, whose id is lower');
do $$ begin perform bot_ask(1, 'hello'); end $$;
select ok(bot_reaches('ann'), 'whoever writes to the bot can be reached');

do $$ begin
    perform bot_wait('1 second'), send_message('ann', 'Hello', 'l'), bot_call(403, 'Forbidden: user is deactivated');
end $$;
select ok(not bot_reaches('ann'), 'a 403 marks the user unreachable');
do $$ begin perform upsert_user('ann', telegram_id => 2); end $$;
select ok(bot_reaches('ann'), 'which does not follow them to another Telegram account');

do $$
declare
    v_token uuid := gen_random_uuid();
    v_message bigint;
begin
    perform send_message('ann', 'Hello', 'm');
    v_message := (claim_telegram_call(1, v_token)).message_id;
    perform bot_wait('2 seconds'), bot_ask(2, 'back again');
    perform settle_telegram_call(1, v_token, v_message, 403, 'Forbidden: bot was blocked by the user');
end $$;
select ok(bot_reaches('ann'), 'a 403 that is reported after the user came back does not count');

do $$ begin perform send_message('ann', 'Hello', 'n'), erase_user('ann'); end $$;
select is(bot_texts(), '{}', 'a queued message is not sent to someone who has since been erased');

select * from finish();
rollback;
