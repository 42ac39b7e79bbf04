begin;
set local search_path = earnest, tests, public;
select plan(26);

do $$ begin
    perform set_clock('2026-05-01 12:00Z'), create_currency('pts', 0), upsert_user('ann', telegram_id => 1);
end $$;

select alike(bot_ask(2, '/start') ->> 'text', 'Hello!%', '/start greets a stranger');
select is(telegram_id, 2::bigint, 'who becomes a user') from get_user('telegram:2');
select is(bot_ask(1, '/balance') ->> 'text', 'You have nothing yet. See /tasks.', '/balance with no money says so');
select is((select count(*) from users), 2::bigint, 'a user whom the app has linked is not created again');
select is(bot_ask(1, '/history') ->> 'text', 'Nothing has happened yet. See /tasks.', 'so does /history with none');
select is(
    bot_ask(1, '/tasks'), '{"chat_id": 1, "parse_mode": "HTML", "text": "There are no tasks right now."}',
    'and /tasks, with no buttons'
);
select alike(bot_ask(1, c) ->> 'text', '/tasks - %', c || ' is /help')
from unnest('{/help, /HELP, /help@Some_Bot, /help me}'::text[]) c;
select is(bot_ask(1, c), null, c || ' is no command') from unnest('{/helper, help, so /help}'::text[]) c;

do $$ begin
    perform grant_reward('ann', 'pts', 9007199254740993, 'a');
    perform spend('ann', 'pts', 4, 'b');
    perform create_task('<walk>', 'pts', 5, 'daily', arrival_kind => 'steps', min_total => 100);
    perform create_task('hidden', 'pts', 1000);
    perform create_task('visit', 'pts', 3, 'daily', verified_by => 'nothing');
end $$;
select is(
    bot_ask(1, '/balance') ->> 'text', E'<b>Your balance</b>\n9007199254740989 pts', '/balance shows the exact amount'
);
select is(
    bot_ask(1, '/history') ->> 'text',
    E'<b>Recent activity</b>\n2026-05-01  -4 pts\n2026-05-01  +9007199254740993 pts', '/history has the newest first'
);
create temp table listed as select bot_ask(1, '/tasks') as reply;
select is(
    reply ->> 'text', E'<b>Tasks</b>\n&lt;walk&gt;: 5 pts (0 of 100)\nvisit: 3 pts',
    '/tasks shows progress, and leaves out what only the back end claims'
) from listed;
select is(jsonb_path_query_array(reply, '$.reply_markup.**{3}.text'), '["Claim visit"]', 'what is ready has a button')
from listed;

do $$ begin perform claim_task('ann', 'visit', 'k'); end $$;
select is(
    bot_texts(), '{"You earned <b>3 pts</b> for visit. You now have 9007199254740992."}', 'a reward brings a notice'
);
select alike(bot_ask(1, '/tasks')::text, '%<s>visit</s>: done"%', 'and the task shows as done');
do $$ begin perform upsert_user('eve', telegram_id => 3), claim_task('eve', 'visit', 'k'); end $$;
select is(bot_texts(), '{}', 'someone who never started the bot gets no notice');

select alike(bot_ask(1, '/stop') ->> 'text', 'You will get no more%', '/stop is confirmed');
do $$ begin perform claim_task('ann', 'hidden', 'l'); end $$;
select is(bot_texts(), '{}', 'and ends notices');
select ok(bot_reaches('ann'), 'but not the app''s own messages');
do $$ begin perform bot_ask(1, '/start'); end $$;
select is(muted, false, '/start undoes it') from get_user('ann');

do $$ begin perform bot_wait('1 minute'), configure(user_writes_per_minute => 2); end $$;
select is(count(bot_ask(1, '/help')), 2::bigint, 'a flood is answered only up to the allowance')
from generate_series(1, 4);
select isnt(bot_ask(1, '/stop'), null, 'but /stop always is');

select * from finish();
rollback;
