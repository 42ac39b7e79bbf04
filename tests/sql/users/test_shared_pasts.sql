begin;
set local search_path = earnest, tests, public;
select * from no_plan();

-- The user has the account, and then another.
create temp sequence spare start 1000;
create function pg_temp.borrow(p_user text, p_id bigint, p_task text default null) returns text language plpgsql as $$
begin
    perform upsert_user(p_user, telegram_id => p_id);
    perform earn(p_user, p_task) where p_task is not null;
    perform upsert_user(p_user, telegram_id => nextval('spare'));
    return 'ok';
exception when sqlstate 'EA000' then
    return split_part(sqlerrm, ':', 1);
end $$;

do $$ begin
    perform set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0);
    perform create_task('once', 'PTS', 5), create_task('other', 'PTS', 5);
end $$;

select is(pg_temp.borrow('a1', 1, 'once'), 'ok', 'an account earns a one-time task');
select is(pg_temp.borrow('a2', 1, 'once'), 'already_claimed', 'and not again with its next user');
do $$ begin perform pg_temp.borrow('a2', 1), pg_temp.borrow('a3', 1, 'other'); end $$;
select is(verdict($$claim_task('a1', 'other', 'k')$$), 'already_claimed',
    'its first user shares the past of its third');
select is(pg_temp.borrow('a3', 1), 'ok', 'a user may take their own account back');
do $$ begin perform erase_user('a1'), erase_user('a2'), erase_user('a3'); end $$;
select is(pg_temp.borrow('a4', 1, 'once'), 'already_claimed', 'the past outlasts their erasure');

do $$ begin
    perform upsert_user('b1', telegram_id => 2), earn('b1', 'once'), upsert_user('x', telegram_id => 3);
    perform move_telegram_id('b1', 3), bot_ask(2, '/start');
end $$;
select is(verdict($$claim_task('telegram:2', 'once', 'k')$$), 'already_claimed',
    'an account that a move has displaced is known again by the bot');

do $$ begin
    perform pg_temp.borrow('c1', 4), grant_reward('c1', 'PTS', 9, 'g', reference => 'g'), spend('c1', 'PTS', 9, 's');
    perform reverse_transaction(id, 'r', clawback => true) from find_transactions(reference => 'g');
    perform suspend_user('c1', 'fraud');
end $$;
select is(suspension_reason, 'fraud', 'the next user of an account gets its suspension')
from upsert_user('c2', telegram_id => 4);
select is(points_of('c1', 'c2'), '{-9, 0}', 'but a user who is still here keeps their debt');
select is_empty('select * from reconcile()', 'all of this reconciles');

select * from finish();
rollback;
