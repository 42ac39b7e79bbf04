begin;
set local search_path = earnest, tests, public;
select plan(9);

do $$ begin
    perform set_clock('2026-05-01 12:00Z'), create_currency('pts', 0), upsert_user('ann', telegram_id => 1);
    perform save_template('start', 'Hi <b>{name}</b>!');
end $$;

select is(
    bot_ask(id, '/start', jsonb_build_object('first_name', name)) ->> 'text', format('Hi <b>%s</b>!', shown),
    format('the name %L is shown as %L', name, shown)
) from (values
    (2, 'a >_< & b', 'a &gt;_&lt; &amp; b'), (3, '{name} \1 %s', '{name} \1 %s'), (4, null, ''),
    (5, repeat('&', 65), repeat('&amp;', 64))
) t (id, name, shown);
select is(
    preview_template('start', body => code), code, format('%L is only text', code)
) from unnest(array['{{ 7 * 7 }} {% if x %}', '{name.__class__} {name!r}', $$'; select 1/0; -- %1$s \1$$]) code;

-- With every template replaced by its name, a word of any other origin would show.
do $$ begin
    perform save_template(template, concat('[', template, ']', case
        when 'lines' = any (variables) then '{lines}' when template = 'top_line' then '{player}'
    end))
    from templates where version = 0;
end $$;
create temp table said (call jsonb);
create function pg_temp.ask(variadic p_texts text[]) returns void language plpgsql as $$
declare
    v_text text;
begin
    foreach v_text in array p_texts loop
        perform bot_receive(jsonb_build_object('message', bot_private(1) || jsonb_build_object('text', v_text)));
        insert into said select bot_calls();
    end loop;
end;
$$;
create function pg_temp.press(p_action text, variadic p_tasks text[]) returns void language sql as $$
    insert into said select unnest(bot_press(1, p_action, t)) from unnest(p_tasks) t;
$$;
do $$
declare
    c_lists constant text[] := '{/start, /help, /balance, /tasks, /history, /streak, /box, /invite, /answer}';
    v_box record;
begin
    perform configure(user_writes_per_minute => 1000), pg_temp.ask(variadic c_lists);
    perform create_task('task ' || n, 'pts', 1, verified_by => 'nothing') from generate_series(10, 20) n;
    perform create_task('a walk', 'pts', 1, arrival_kind => 'steps', min_total => 5);
    perform create_task('a link', 'pts', 1, verified_by => 'link', url => 'https://a.example', min_time => '1 hour');
    perform create_task('a code', 'pts', 1, verified_by => 'code', secret => 'x');
    perform create_task('a channel', 'pts', 1, verified_by => 'channel', chat => '@news');
    perform create_task('a proof', 'pts', 1, verified_by => 'review');
    perform create_task('a sequel', 'pts', 1, verified_by => 'nothing', requires => '{a walk}');
    perform create_task('video', 'pts', 1, verified_by => 'postback', secret => repeat('x', 16));
    perform create_task('wait', 'pts', 1, verified_by => 'nothing', pending_for => '1 day');
    perform create_task(t, 'pts', 1, 'daily', verified_by => 'nothing', streak_bonuses => b::jsonb)
    from (values ('a day', '[{"days": 1, "amount": 1}]'), ('zzz', '[{"days": 1, "freezes": 1}]')) v (t, b);
    perform grant_reward('ann', 'pts', 1, 'k');

    perform pg_temp.press('claim', 'a day', 'a day', 'zzz', 'a walk', 'wait', 'a link');
    perform pg_temp.press('start', 'a link', 'a channel', 'video', 'a code'), pg_temp.press('claim', 'a link');
    perform pg_temp.ask(variadic array_fill('/answer no'::text, '{6}'));
    perform pg_temp.press('start', 'a proof'), pg_temp.ask('/answer here'), pg_temp.ask(variadic c_lists);
    perform reject_proof(id) from list_proofs();
    perform claw_back(transaction_id) from task_completions where task = 'a day';
    insert into said select bot_calls();
    perform claim_task('ann', 'a channel', s), check_answer(jsonb_build_object('status', s)), pg_temp.ask('/help')
    from unnest('{left, visitor}'::text[]) s;

    perform set_referral_policy('pts', 1, 1, 'back_end');
    perform attach_referral('telegram:2', referral_code('ann')), activate_referral('telegram:2');
    for v_box in select * from (values (0, null), (1, null), (2, interval '1 day')) b (amount, wait) loop
        perform create_box('box ' || v_box.amount, 'pts', jsonb_build_array(
            jsonb_build_object('amount', v_box.amount, 'weight', 1)), '1 day', pending_for => v_box.wait);
        perform pg_temp.ask('/box');
        insert into said select jsonb_build_object('text', t)
        from unnest(bot_tap(1, 'earnest:box:' || (select max(id) from earnest_private.mystery_boxes))) t;
    end loop;
    perform pg_temp.ask('/box', '/history');
end $$;
create function pg_temp.tap(p_action text, p_id uuid) returns void language sql as $$
    insert into said select jsonb_build_object('text', t)
    from unnest(bot_tap(1, concat_ws(':', 'earnest', p_action, p_id))) t;
$$;
do $$
declare
    v_quote uuid;
    v_id uuid;
begin
    perform grant_reward('ann', 'pts', 100, 'more'), set_withdrawal_policy('pts', min_account_age => '1 day');
    perform pg_temp.ask('/help', '/withdraw', '/withdraw 5', '/payto', '/payto unsealed');
    perform set_withdrawal_policy('pts', 2, 1000, clear => '{min_account_age}');
    perform pg_temp.ask('/withdraw 1', '/withdraw 2.5', '/withdraw 5', '/withdraw 999', '/withdraw 1001');
    perform save_destination('ann', jsonb_build_object(
        'id', gen_random_uuid(), 'masked', '…1', 'hash', repeat('0', 64), 'encrypted', '00'
    ));
    perform pg_temp.ask('/payto', '/withdraw 5'), pg_temp.tap('withdraw', gen_random_uuid());

    v_quote := (quote_withdrawal('ann', 'pts', 5)).id;
    perform pg_temp.tap('withdraw', v_quote), pg_temp.tap('withdraw', v_quote), pg_temp.ask('/withdraw');
    perform pg_temp.tap('cancel', id) from review_queue();
    perform pg_temp.tap('cancel', gen_random_uuid());
    v_id := (request_withdrawal('ann', (quote_withdrawal('ann', 'pts', 5)).id, 'rejected')).id;
    perform reject_withdrawal(v_id, 1);
    for n in 0..1 loop
        v_id := (request_withdrawal('ann', (quote_withdrawal('ann', 'pts', 5)).id, n::text)).id;
        perform approve_withdrawal(v_id, 1), pg_temp.tap('cancel', v_id), pg_temp.ask('/withdraw');
        perform mark_payout_batch((create_payout_batch('pts')).batch, paid => n = 1);
    end loop;
end $$;
-- The step would wait for this transaction to end.
create function pg_temp.settle_today() returns void language sql set search_path = earnest_private as $$
    select settle_period(b, '2026-05-01', 'UTC') from leaderboards b;
$$;
do $$
begin
    perform create_leaderboard('laps', 'samples', 'pts', 'daily', 'laps', prizes => array_fill(1, '{11}'));
    perform pg_temp.ask('/help', '/top'), report(sample('ann', '2026-05-01T12:00Z', kind => 'laps'));
    perform refresh_leaderboard('laps'), pg_temp.ask('/top');
    perform report(sample('rival ' || n, '2026-05-01T12:00Z', 2, kind => 'laps')) from generate_series(1, 10) n;
    perform refresh_leaderboard('laps'), pg_temp.ask('/top');
    perform pg_temp.settle_today(), pg_temp.ask('/history', '/stop');
end $$;
select set_eq(
    $$select word from said, jsonb_path_query(call, 'strict $.**.text') t,
        regexp_split_to_table(t #>> '{}', '[][\n]+') word where word <> ''$$,
    $$select template from templates where version = 0 and template not in ('reaction_line', 'line_prompt')$$,
    'every text that the bot says is a template, and every template is said'
);

do $$ begin perform save_template('tasks_open', '<b>' || repeat('&amp;😀', 1000) || '</b>'); end $$;
select matches(
    bot_ask(1, '/tasks') ->> 'text', '^\[tasks\][^<]*(&amp;|😀)\.\.\.$',
    'a list that is too long is cut, with no markup split'
);

select * from finish();
rollback;
