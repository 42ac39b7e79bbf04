create or replace function earnest_private.answer_command(p_user earnest_private.users, p_key text, p_command text)
returns void
language plpgsql
as $$
declare
    v_profile profiles := profile_of(p_user.id);
begin
    if p_command in ('start', 'stop') then
        perform earnest.set_preferences(p_user.user_ref, muted => p_command = 'stop');
    end if;
    perform reply(p_user, p_key, case p_command
        when 'balance' then balance_reply(p_user, v_profile)
        when 'history' then history_reply(p_user, v_profile)
        when 'tasks' then tasks_reply(p_user, v_profile, null)
        else jsonb_build_object('text', render(p_command, v_profile))
    end);
end;
$$;

-- A reply shows a moment's figures, so after an hour it is better dropped than sent.
create or replace function earnest_private.reply(p_user earnest_private.users, p_key text, p_parameters jsonb)
returns boolean
language sql
as $$
    select enqueue(
        'telegram:replies', p_key, p_user.id, p_parameters || '{"parse_mode": "HTML"}', clock() + interval '1 hour'
    );
$$;

create or replace function earnest_private.list_reply(
    p_template text,
    p_profile earnest_private.profiles,
    p_lines text[]
)
returns jsonb
language sql stable
as $$
    select jsonb_build_object('text', case
        when cardinality(p_lines) > 0 then shorten_to_fit(
            render(p_template, p_profile, p_markup => jsonb_build_object('lines', array_to_string(p_lines, E'\n')))
        )
        else render(p_template || '_empty', p_profile)
    end);
$$;

create or replace function earnest_private.balance_reply(
    p_user earnest_private.users,
    p_profile earnest_private.profiles
)
returns jsonb
language sql stable
as $$
    select list_reply('balance', p_profile, array(
        select render('balance_line', p_profile, to_jsonb(b))
        from earnest.wallet_user_balances b
        where b.user_ref = p_user.user_ref
        order by b.currency
        limit 100
    ));
$$;

create or replace function earnest_private.history_reply(
    p_user earnest_private.users,
    p_profile earnest_private.profiles
)
returns jsonb
language sql stable
as $$
    select list_reply('history', p_profile, array(
        select render(
            case s.kind when 'task_reward' then 'history_task' else 'history_line' end, p_profile,
            jsonb_build_object(
                'date', local_day(p_user, s.posted_at), 'currency', s.currency, 'reason', s.reason, 'task', s.reason,
                'amount', case when s.amount > 0 then '+' else '' end || s.amount
            )
        )
        from earnest.statement(p_user.user_ref, page_size => 10) s
    ));
$$;

-- Ten tasks a page. Buttons carry a task's id, since its name may be longer than the 64 bytes that they hold.
create or replace function earnest_private.tasks_reply(
    p_user earnest_private.users,
    p_profile earnest_private.profiles,
    p_after text
)
returns jsonb
language plpgsql stable
as $$
declare
    v_task earnest.progress;
    v_last_id integer;
    v_lines text[] := array[]::text[];
    v_buttons jsonb := jsonb_build_array();
begin
    for v_task in
        select * from earnest.shown_tasks(p_user.user_ref, p_after, 1000) t where t.state in ('open', 'completed')
    loop
        if cardinality(v_lines) = 10 then
            v_buttons := v_buttons || button_row(render('tasks_more_button', p_profile), 'tasks:' || v_last_id);
            exit;
        end if;
        v_last_id := (find_task(v_task.task)).id;
        v_lines := v_lines || render(case
            when v_task.state = 'completed' then 'tasks_completed'
            when v_task.arrival_kind is not null then 'tasks_progress'
            else 'tasks_open'
        end, p_profile, to_jsonb(v_task));
        if v_task.state = 'open' and v_task.open_to_users and (v_task.total < v_task.min_total) is not true then
            v_buttons := v_buttons
                || button_row(render('claim_button', p_profile, to_jsonb(v_task)), 'claim:' || v_last_id);
        end if;
    end loop;

    return list_reply('tasks', p_profile, v_lines) || case
        when v_buttons = '[]' then '{}'
        else jsonb_build_object('reply_markup', jsonb_build_object('inline_keyboard', v_buttons))
    end;
end;
$$;

create or replace function earnest_private.button_row(p_text text, p_action text)
returns jsonb
language sql stable
as $$
    select jsonb_build_array(jsonb_build_array(
        jsonb_build_object('text', cut_text(btrim(p_text, E' \n\r\t'), 100), 'callback_data', 'earnest:' || p_action)
    ));
$$;
