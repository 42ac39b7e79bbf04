begin;
set local search_path = earnest, tests, public;
select plan(21);

do $$ begin
    perform set_clock('2026-05-01 12:00Z'), create_currency('pts', 0), upsert_user('ann', telegram_id => 1);
    perform create_task(repeat('я', 255), 'pts', 3, 'daily', verified_by => 'nothing');
    perform create_task('hidden', 'pts', 1000);
    perform create_task('walk', 'pts', 5, arrival_kind => 'steps', min_total => 100);
    perform set_preferences('ann', muted => true);
end $$;
create temp table button as select bot_ask(1, '/tasks') #>> '{reply_markup,inline_keyboard,0,0,callback_data}' as data;

select cmp_ok(octet_length(data), '<=', 64, 'a button''s data fits, however long the task''s name') from button;
select is(bot_tap(1, data), '{+3 pts}', 'a tap claims the task') from button;
select is(bot_tap(1, data), '{You have already claimed this.}', 'a second tap does not') from button;
select is(bot_tap(1, 'earnest:claim:' || id), '{This cannot be claimed right now.}', 'no forged claim of ' || name)
from earnest_private.tasks where name in ('hidden', 'walk');
select is(bot_tap(1, 'earnest:' || d), '{This cannot be claimed right now.}', format('the data %L is refused', d))
from unnest(array['', 'claim:', 'claim:0', 'claim:-1', 'claim:99999999999', 'claim:١', 'claim:hidden', 'pay:1']) d;
select is(balance('ann', 'pts'), 3.0, 'the user was paid once');

do $$ begin perform bot_wait('1 day'); end $$;
select is(bot_tap(1, data), '{+3 pts}', 'yesterday''s button claims today''s reward') from button;
select is(bot_tap(2, data), '{+3 pts}', 'a button pays whoever taps it') from button;
select is(balance('telegram:2', 'pts'), 3.0, 'into their own balance');
do $$ begin perform bot_wait('1 day'), suspend_user('ann'); end $$;
select is(bot_tap(1, data), '{This cannot be claimed right now.}', 'unless they are suspended') from button;
select is(bot_tap(2, 'the app''s own'), '{}', 'another button is left for the app to answer');

do $$ begin
    perform create_task('task ' || n, 'pts', 1, verified_by => 'nothing') from generate_series(10, 20) n;
end $$;
create temp table page as select bot_ask(2, '/tasks') #> '{reply_markup,inline_keyboard}' as buttons;
select is(jsonb_array_length(buttons), 11, 'a page has ten tasks and a button for more') from page;
select alike(
    (bot_tap(2, buttons #>> '{10,0,callback_data}'))[2], E'<b>Tasks</b>\ntask 20: 1 pts\nwalk: %',
    'which is answered, and shows the rest'
) from page;

select * from finish();
rollback;
