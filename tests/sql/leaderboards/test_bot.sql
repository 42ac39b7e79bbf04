begin;
set local search_path = earnest, tests, public;
select * from no_plan();

do $$ begin
    perform set_clock('2026-06-10 12:00Z'), create_currency('PTS', 0);
    perform upsert_user('ref-' || n, telegram_id => 7000 + n) from generate_series(1, 12) n;
    perform bot_ask(7001, '/start', '{"first_name": "a >_< & b"}'), bot_ask(7002, '/start');
end $$;
create function pg_temp.ask(p_id bigint, p_text text) returns text language sql as $$
    select bot_ask(p_id, p_text) ->> 'text';
$$;

do $$ begin perform create_leaderboard('staff', 'earned', 'PTS', hidden => true); end $$;
select is(pg_temp.ask(7002, '/top staff'), null, 'with only a hidden board, /top is left to the app');
select unalike(pg_temp.ask(7002, '/help'), '%/top%', 'and /help does not offer it');

do $$ begin
    perform score('ref-' || n, 100 - n) from generate_series(1, 12) n;
    perform create_leaderboard('R&D', 'earned', 'PTS'), create_leaderboard('Friends', 'referrals');
end $$;
select alike(pg_temp.ask(7002, '/help'), '%/top%', '/help offers /top once there is a board');
select is(pg_temp.ask(7002, '/top'),
    E'<b>R&amp;D</b>\n1. a &gt;_&lt; &amp; b: 99\n<b>2. Ann: 98</b>\n'
        || (select string_agg(format('%s. Anonymous: %s', n, 100 - n), E'\n') from generate_series(3, 10) n),
    '/top has ten display names, escaped, with the user''s line in bold and no id in place of a name');
select alike(pg_temp.ask(7011, '/top'), E'%10. Anonymous: 90\nYou are number 11 of 12, with 89.',
    'a user further down is told their place');
do $$ begin perform suspend_user('ref-3'); end $$;
select alike(pg_temp.ask(7011, '/top'), E'%\n<b>11. Ann: 89</b>', 'but not twice');

select alike(pg_temp.ask(7002, '/top staff'), '<b>R&amp;D</b>%', 'naming a hidden board gives the first');
select is(pg_temp.ask(7002, '/top friends'), E'<b>Friends</b>\nNobody is ranked yet.', 'a board is named in any case');
create temp table buttons as
select jsonb_path_query_array(bot_ask(7002, '/top'), 'strict $.reply_markup.inline_keyboard[*][*]') as listed;
select is(jsonb_path_query_array(listed, '$.text'), '["Friends"]', 'each other board has a button') from buttons;
select ok(E'<b>Friends</b>\nNobody is ranked yet.' = any (bot_tap(7002, listed #>> '{0, callback_data}')),
    'which shows it') from buttons;

select * from finish();
rollback;
