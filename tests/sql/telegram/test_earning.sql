begin;
set local search_path = earnest, tests, public;
select * from no_plan();

do $$ begin
    perform set_clock('2026-05-01 12:00Z'), create_currency('pts', 0), bot_subscribe();
    perform upsert_user('ann', 'Asia/Tokyo', 1), bot_ask(1, '/start');
    perform create_task('read', 'pts', 1, verified_by => 'link', url => 'https://a.example/?a={attempt}',
        min_time => '30 seconds', description => 'All <of> it');
    perform create_task('quiz', 'pts', 2, verified_by => 'code', secret => 'Open Sesame');
    perform create_task('post', 'pts', 3, verified_by => 'review');
    perform create_task('join', 'pts', 4, verified_by => 'channel', chat => '@News', requires => '{read}');
    perform create_task('hidden', 'pts', 1000, 'daily');
end $$;
create function pg_temp.press(p_action text, p_task text) returns text language sql as $$
    select (bot_press(1, p_action, p_task))[1] ->> 'text';
$$;
create function pg_temp.ask(p_text text, p_id bigint default 1) returns text language sql as $$
    select bot_ask(p_id, p_text) ->> 'text';
$$;

create temp table listed as select bot_ask(1, '/tasks') as reply;
select is(reply ->> 'text', E'<b>Tasks</b>\njoin: 4 pts (locked)\npost: 3 pts\nquiz: 2 pts\nread: 1 pts',
    '/tasks lists every kind') from listed;
select is(jsonb_path_query_array(reply, '$.reply_markup.**{3}.text'), '["Start post", "Start quiz", "Start read"]',
    'with a button to start those that are open') from listed;
select is(pg_temp.press('start', t), 'This cannot be claimed right now.', 'no forged start of ' || t)
from unnest('{hidden, join}'::text[]) t;

-- A link
select is(pg_temp.press('claim', 'read'), 'Start this task first, in /tasks.', 'a link must be started');
create temp table started as select (bot_press(1, 'start', 'read'))[1] as reply;
select is(reply ->> 'text', E'<b>read</b>: open the link, stay for 30 seconds, then claim.\n\nAll &lt;of&gt; it',
    'which says what to do') from started;
select is(reply #>> '{reply_markup,inline_keyboard,0,0,url}', 'https://a.example/?a=' || id, 'and gives the link')
from started, task_attempts;
select is(bot_tap(1, reply #>> '{reply_markup,inline_keyboard,1,0,callback_data}'),
    '{"Not yet. Stay a little longer."}', 'its claim waits for the time') from started;
do $$ begin perform bot_wait('30 seconds'); end $$;
select is(pg_temp.press('claim', 'read'), '+1 pts', 'and then pays');
select is((bot_press(1, 'start', 'join'))[1] #>> '{reply_markup,inline_keyboard,0,0,url}', 'https://t.me/News',
    'a public channel needs no url');

-- /answer
select alike(pg_temp.ask('/answer Open Sesame'), 'Start a task in /tasks%', '/answer needs a started task');
do $$ begin perform pg_temp.press('start', t) from unnest('{quiz, post, quiz}'::text[]) t; end $$;
select alike(pg_temp.ask('/answer'), 'Start a task in /tasks%', 'and an answer');
select is(pg_temp.ask('/answer ' || n), 'That is not the code.', 'it goes to the one last started')
from generate_series(1, 5) n;
select alike(pg_temp.ask('/answer Open Sesame'), 'Too many wrong codes.%', 'a sixth guess is not looked at');
do $$ begin perform bot_wait('1 hour'), drain('task-attempts'), pg_temp.press('start', 'quiz'); end $$;
select is(pg_temp.ask('/ANSWER@Some_Bot  open sesame '), '+2 pts', 'the code pays, in any case');
select is_empty($$ select from earnest_private.outbox_messages m where m::text ilike '%sesame%'
    union all select from earnest_private.telegram_updates u where u::text ilike '%sesame%' $$, 'and is kept nowhere');
do $$ begin perform pg_temp.press('start', 'post'); end $$;
select alike(pg_temp.ask(E'/answer See\nhttps://b.example'), 'This is being checked.%', 'a proof is submitted');
select is(proof, E'See\nhttps://b.example', 'whole') from list_proofs();
select alike(pg_temp.press('start', 'post'), 'This is being checked.%', 'an old button asks for no second one');
do $$ begin perform reject_proof(id, 'Too <small>') from list_proofs(); end $$;
select is(bot_texts(), '{"post: your proof was not accepted. Too &lt;small&gt;"}', 'a rejection gives its reason');

-- /streak
do $$ begin
    perform create_task('visit', 'pts', 1, 'daily', verified_by => 'nothing',
        streak_bonuses => '[{"days": 2, "amount": 9}]');
    perform claim_task('ann', 'hidden', 'h'), claim_task('ann', 'visit', 'v'), bot_texts(), bot_wait('1 day');
end $$;
select ok('Day 2 of your visit streak! You earned <b>9 pts</b>.' in (
    select c ->> 'text' from unnest(bot_press(1, 'claim', 'visit')) c), 'a milestone brings a notice');
select is(pg_temp.ask('/streak'), E'<b>Your streaks</b>\nvisit: 2 in a row (best: 2, freezes: 0)',
    '/streak leaves out what only the back end claims');

-- /box
do $$ begin
    perform create_box('odd', 'pts', '[{"amount": 0, "weight": 99999}, {"amount": 500, "weight": 1}]', '1 day');
end $$;
create temp table offer as select bot_ask(1, '/box') as reply;
select is(reply ->> 'text', E'<b>Mystery box</b>\nnothing: 99.999%\n500 pts: 0.001%',
    '/box rounds no chance to nothing or to certainty') from offer;
do $$ begin
    perform create_box('sure', 'pts', '[{"amount": 6, "weight": 1}]', '1 day'), set_clock('2026-05-03 12:00:20Z');
end $$;
select is(bot_tap(1, reply #>> '{reply_markup,inline_keyboard,0,0,callback_data}'),
    '{This cannot be claimed right now.}', 'a closed box''s button does not open the next') from offer;
update offer set reply = bot_ask(1, '/box');
select is((bot_tap(1, reply #>> '{reply_markup,inline_keyboard,0,0,callback_data}'))[2], 'You won <b>6 pts</b>!',
    'a tap opens the box') from offer;
select is(bot_tap(1, reply #>> '{reply_markup,inline_keyboard,0,0,callback_data}'), '{You have already claimed this.}',
    'once') from offer;
select is(pg_temp.ask('/box'), 'Your next box opens at 2026-05-04 21:01 (Asia/Tokyo).',
    '/box names a minute at which it is open, in the user''s zone');
select is(bot_tap(1, 'earnest:box:0'), '{This cannot be claimed right now.}', 'a forged box is refused');

-- /invite and /start
select alike(pg_temp.ask('/invite'), '%?start=' || referral_code('ann') || E'\n\nInvited: 0. Active: 0.',
    '/invite gives the link');
select alike(pg_temp.ask('/start ' || p, id), 'Hello!%', format('/start with %s greets', story))
from (values
    (2, lower(referral_code('ann')), 'a code'), (3, 'the-apps-own', 'another payload'),
    (4, repeat('x', 4000), 'a long one'), (1, referral_code('ann'), 'one''s own code')
) t (id, p, story);
select alike(pg_temp.ask('/start ' || referral_code('telegram:3'), 2), 'Hello!%', 'so does a second code');
do $$ begin perform bot_wait('8 days'), pg_temp.ask('/start ' || referral_code('ann'), 3); end $$;
select results_eq('select referrer, referee from referrals', $$ values ('ann' collate "C", 'telegram:2' collate "C") $$,
    'only a new user''s first code refers');
select is(count(*), 7::bigint, 'the app hears of every /start') from bot_events('telegram.update');

select * from finish();
rollback;
