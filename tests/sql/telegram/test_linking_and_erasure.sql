begin;
set local search_path = earnest, tests, public;
select * from no_plan();
do $$ begin
    perform set_clock('2026-05-01 12:00Z'), bot_subscribe(), create_currency('PTS', 0), create_task('hi', 'PTS', 5);
    perform upsert_user('ann'), upsert_user('bob'), upsert_user('cy');
    perform bot_ask(7, 'my address'), bot_ask(8, 'hello'), bot_ask(7, '/start'), erase_user('telegram:7');
end $$;
select results_eq($$select e #>> '{update,message,text}' from bot_events('telegram.update') e$$, array['hello'],
    'what a user said as a stranger is erased with them');

do $$ begin
    perform bot_ask(42, '/start link-ann'), bot_ask(42, '/stop'), claim_task('telegram:42', 'hi', 'a');
    perform bot_membership(42, 'kicked', 2000000000, 900);
end $$;
select results_eq('select telegram_id, muted from move_telegram_id($$ann$$, 42)', 'values (42::bigint, true)',
    'an id moves, with its muting');
select is((move_telegram_id('ann', 42)).telegram_id, 42::bigint, 'a repeat changes nothing');
select ok(not bot_reaches('ann'), 'the block moves too');
select is(array[balance('telegram:42', 'PTS'), balance('ann', 'PTS')], '{5, 0}', 'the balance stays');
select throws_like($$select claim_task('ann', 'hi', 'b')$$, 'already%', 'a one-time reward is not earned again');
select throws_like($$select move_telegram_id('ann', null)$$, '%telegram_id%', 'an id is needed');

do $$ begin perform suspend_user('ann', 'fraud'); end $$;
select is((move_telegram_id('bob', 42)).suspension_reason, 'fraud', 'a suspension follows the id');
do $$ begin perform erase_user('bob'); end $$;
select is_empty($$select from bot_events('telegram.update') e where e::text ~ 'link-ann'$$, 'and so does what it said');

do $$
declare
    v_grant uuid;
begin
    perform upsert_user('dee', telegram_id => 43);
    v_grant := (grant_reward('dee', 'PTS', 2, 'g')).id;
    perform transfer('dee', 'cy', 'PTS', 2, 't', memo => 'secret', metadata => '{"a": "secret"}');
    perform reverse_transaction(v_grant, 'r', clawback => true);
end $$;
select throws_like($$select move_telegram_id('cy', 43)$$, 'telegram_id_in_debt%', 'a debt is not left behind');
do $$ begin perform erase_user('dee'); end $$;
select results_eq(
    $$select e ->> 'from_user', e ->> 'to_user', e::text ~ 'secret' from bot_events('transaction.posted') e
    where e ->> 'kind' = 'transfer'$$,
    $$values (null, 'cy', false)$$, 'a transfer''s event loses the erased name, the memo and the metadata'
);
do $$ begin perform erase_user('cy'); end $$;
select is_empty($$select from bot_events('transaction.posted') e where e ->> 'kind' = 'transfer'$$,
    'and goes with the second side');

do $$
declare
    v_proof jsonb := jsonb_build_object(
        'telegram_user', '{"id": 50}'::jsonb, 'auth_date', extract(epoch from earnest_private.clock())
    );
begin
    perform admit_user(v_proof, false);
    perform authorize_user(jsonb_set(v_proof, '{telegram_user,allows_write_to_pm}', 'true'));
end $$;
select ok(bot_reaches('telegram:50'), 'a later permission lets the bot write');

select * from finish();
rollback;
