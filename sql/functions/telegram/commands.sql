create or replace function earnest_private.answer_command(
    p_user earnest_private.users,
    p_key text,
    p_command text,
    p_argument text,
    p_message jsonb
)
returns void
language plpgsql
as $$
declare
    v_profile profiles := profile_of(p_user.id);
begin
    if p_command in ('start', 'stop') then
        perform earnest.set_preferences(p_user.user_ref, muted => p_command = 'stop');
    end if;
    perform try_referral(p_user, p_argument) where p_command = 'start' and p_argument is not null;
    perform reply(p_user, p_key, case p_command
        when 'balance' then balance_reply(p_user, v_profile)
        when 'history' then history_reply(p_user, v_profile)
        when 'tasks' then tasks_reply(p_user, v_profile, null)
        when 'answer' then answer_reply(p_user, v_profile, p_key, p_argument)
        when 'streak' then streak_reply(p_user, v_profile)
        when 'box' then box_reply(p_user, v_profile)
        when 'top' then top_reply(p_user, v_profile, p_argument)
        when 'invite' then invite_reply(p_user)
        when 'withdraw' then withdraw_reply(p_user, v_profile, p_argument)
        when 'payto' then payto_reply(p_user, v_profile, p_argument, p_message -> 'sealed_destination')
        else jsonb_build_object('text', shorten_to_fit(concat_ws(
            E'\n', render(p_command, v_profile),
            case when p_command = 'help' and exists (select from open_boards) then render('help_top', v_profile) end,
            case when p_command = 'help' and offers_withdrawals() then render('help_withdrawals', v_profile) end
        )))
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
            case
                when s.kind = 'task_reward' then 'history_task'
                when s.kind = 'streak_bonus' then 'history_streak'
                when s.kind = 'box_prize' then 'history_box'
                when s.kind in ('referral_bonus', 'commission') then 'history_referral'
                when s.kind = 'leaderboard_prize' then 'history_prize'
                when s.kind = 'reversal' then 'history_reversal'
                when s.kind = 'withdrawal_hold' then 'history_withdrawal'
                when s.kind = 'withdrawal_refund' then 'history_withdrawal_refund'
                else 'history_line'
            end,
            p_profile,
            jsonb_build_object(
                'date', local_day(p_user, s.posted_at), 'currency', s.currency, 'reason', s.reason, 'task', s.reason,
                'amount', case when s.amount > 0 then '+' else '' end || s.amount
            )
        )
        from earnest.statement(p_user.user_ref, page_size => 10) s
    ));
$$;

-- Rendered as it is sent, since only the worker knows the bot's name.
create or replace function earnest_private.invite_reply(p_user earnest_private.users)
returns jsonb
language sql
as $$
    select jsonb_build_object(
        'template', 'invite', 'values', to_jsonb(s) || jsonb_build_object('code', ensure_code(p_user.id))
    )
    from earnest.referral_summary(p_user.user_ref) s;
$$;
