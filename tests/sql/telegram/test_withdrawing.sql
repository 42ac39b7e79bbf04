begin;
set local search_path = earnest, tests, public;
select * from no_plan();
select set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), bot_subscribe(), fund_users('ann', 'bob');
select upsert_user('ann', telegram_id => 1), upsert_user('bob', telegram_id => 2);
select configure(user_writes_per_minute => 1000), bot_ask(1, '/start');
create function pg_temp.ask(p_text text) returns text language sql as $$ select bot_ask(1, p_text) ->> 'text' $$;
create function pg_temp.button(p_text text) returns text language sql as $$
    select bot_ask(1, p_text) #>> '{reply_markup,inline_keyboard,0,0,callback_data}';
$$;
create function pg_temp.pay_to(p_destination text) returns text[] language sql as $$
    select bot_receive(jsonb_build_object('message', bot_private(1)
        || jsonb_build_object('text', '/payto …', 'sealed_destination', mock_sealed(p_destination))));
    select bot_texts();
$$;

select is(pg_temp.ask('/withdraw'), null, 'with no policy, /withdraw is the app''s');
select is(pg_temp.pay_to('acct-0000'), '{}', 'and so is /payto');
select is(array(select e #> '{update,message}' ? 'sealed_destination' from bot_events('telegram.update') e),
    '{f, f, f}', 'whose event has nothing of the destination');
select unalike(pg_temp.ask('/help'), '%/withdraw%', '/help names neither');
select set_withdrawal_policy('PTS', 10, 500, fee => 2, asset => '<E>', rate => 0.5);
select alike(pg_temp.ask('/help'), '%/withdraw%/payto%', 'until there is one');

-- /withdraw
select alike(pg_temp.ask('/withdraw' || a), '%1000 PTS available (at least 10)%', 'the terms answer /withdraw' || a)
from unnest(array['', ' all', ' 1,000', ' -5', ' 20 GEM']) a;
select is(pg_temp.ask(t), 'Withdraw 20 PTS? After a fee of 2, you get <b>9.0 &lt;E&gt;</b>.', 'a quote answers ' || t)
from unnest(array['/withdraw 20', '/Withdraw@a_bot  20  pts ']) t;
select alike(pg_temp.ask('/withdraw ' || amount), answer, amount || ': ' || answer)
from (values
    ('9', '%too little%'), ('0', '%too little%'), ('10.5', '%too many decimals%'), ('501', '%over the daily limit%')
) t (amount, answer);
select is_empty('table withdrawals', 'none of which asks for anything');

create temporary table offered as select pg_temp.button('/withdraw 20') as data;
select alike((bot_tap(2, data))[1], 'This offer has expired.%', 'the button is its user''s alone') from offered;
select is(bot_tap(1, data), array_fill('You have asked for 20 PTS. See /withdraw.'::text, '{2}'),
    'it requests, and says so in the chat too') from offered;
select alike((bot_tap(1, data))[1], 'You have already confirmed this.%', 'once') from offered;
select is(points_of('ann', 'bob'), '{980, 1000}', 'with one hold');
select is((bot_tap(1, 'earnest:' || data))[1], 'This cannot be withdrawn right now.', 'a forged ' || data)
from unnest('{withdraw:x, cancel:1}'::text[]) data;

select alike(pg_temp.ask('/withdraw'), '%20 PTS: being reviewed%', '/withdraw lists what is open');
update offered set data = pg_temp.button('/withdraw');
select is((bot_tap(2, data))[1], 'This cannot be withdrawn right now.', 'nobody else can cancel it') from offered;
select is((bot_tap(1, data))[1], 'Cancelled. 20 PTS is back in your balance.', 'its user can') from offered;
select alike(pg_temp.ask('/history'), '%+20 PTS  withdrawal returned%-20 PTS  withdrawal%', '/history names both');
update offered set data = pg_temp.button('/withdraw 20');
select bot_wait('10 minutes');
select alike((bot_tap(1, data))[1], 'This offer has expired.%', 'a quote expires') from offered;

-- Notices
create temporary table asked as select ask_to_withdraw('ann', 30) as id;
update offered set data = pg_temp.button('/withdraw');
select send_by_hand(id)::text from asked;
select is(bot_texts(), '{Your withdrawal of 30 PTS was approved.}', 'the user hears of an approval');
select is((bot_tap(1, data))[1], 'This can no longer be cancelled.', 'after which it is too late') from offered;
select mark_payout(id, 3, true) from asked;
select is(bot_texts(), '{You were paid <b>14.0 &lt;E&gt;</b>.}', 'of a payout');
select reject_withdrawal(ask_to_withdraw('ann', 10), 1, 'a < b'), reject_withdrawal(ask_to_withdraw('ann', 11), 1);
select is(array(select btrim(t) from unnest(bot_texts()) t), array[
    'Your withdrawal was not approved, and 10 PTS is back in your balance. a &lt; b',
    'Your withdrawal was not approved, and 11 PTS is back in your balance.'
], 'of a rejection, with any reason');
select mark_payout(send_by_hand(ask_to_withdraw('ann', 12)), 3, false);
select alike((bot_texts())[2], '%could not be paid, and 12 PTS is back%', 'and of a failure');

-- /payto
select alike(pg_temp.ask('/payto'), 'Send /payto and%', 'with no destination, /payto asks for one');
select alike(t[1], 'Your saved destination is …&lt;11&gt;.%', 'it saves what was sealed')
from pg_temp.pay_to('acct-<11>') t;
select alike(pg_temp.ask('/payto …'), 'That could not be saved.%', 'and nothing that was not');
select alike(pg_temp.ask('/withdraw 20'), '% goes to …&lt;11&gt;.', 'a quote shows it');
select save_destination('ann', mock_sealed('acct-2222'))::text;
select is(bot_texts(), '{Your withdrawals now go to …2222.}', 'a change from elsewhere is told in the chat');

select create_currency('GEM', 0), set_withdrawal_policy('GEM');
select alike(pg_temp.ask('/withdraw 20'), '%0 GEM available%PTS available%', 'of two currencies, one must be named');
select alike(pg_temp.ask('/withdraw 20 gem'), 'You do not have that much.%', 'and is then used');
select is_empty('select * from earnest_private.telegram_updates where failures > 0', 'no update failed');

select * from finish();
rollback;
