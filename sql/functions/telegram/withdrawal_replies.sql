-- Until a currency can be withdrawn, these commands are the app's own.
create or replace function earnest_private.offers_withdrawals()
returns boolean
language sql stable
as $$
    select exists (select from withdrawal_policies);
$$;

-- "/withdraw" shows the terms and what is under way. "/withdraw 500", with the currency if there are several, quotes.
create or replace function earnest_private.withdraw_reply(
    p_user earnest_private.users,
    p_profile earnest_private.profiles,
    p_argument text
)
returns jsonb
language plpgsql
as $$
declare
    -- No comma: "1,000" is a thousand to some, and one to others.
    v_words text[] := regexp_match(p_argument collate "C", '^(\d{1,38}(?:\.\d{1,30})?)(?:\s+(\S(?:.*\S)?))?\s*$');
    v_currencies text[] := array(
        select p.currency from withdrawal_policies p
        where v_words[2] is null or lower(p.currency) = lower(v_words[2] collate "C")
    );
    v_currency text := case when cardinality(v_currencies) = 1 then v_currencies[1]
        when v_words[2] = any (v_currencies) then v_words[2] end;
    v_quote earnest.withdrawal_quote;
begin
    if v_words is null or v_currency is null then
        return terms_reply(p_user, p_profile);
    end if;
    v_quote := earnest.quote_withdrawal(p_user.user_ref, v_currency, v_words[1]::numeric);
    return keyboard(action_row(render('withdraw_button', p_profile), 'withdraw', v_quote.id))
        || jsonb_build_object('text', render(
            case when v_quote.destination is null then 'withdraw_quote' else 'withdraw_quote_to' end,
            p_profile, to_jsonb(v_quote)
        ));
exception when sqlstate 'EA000' then
    return jsonb_build_object('text', escape_html(withdrawal_refusal(p_profile, sqlerrm)));
end;
$$;

create or replace function earnest_private.terms_reply(p_user earnest_private.users, p_profile earnest_private.profiles)
returns jsonb
language plpgsql stable
as $$
declare
    v_lines text[] := array(
        select render(
            case when t.min_amount is null then 'withdraw_line' else 'withdraw_line_minimum' end, p_profile, to_jsonb(t)
        )
        from earnest.withdrawal_terms(p_user.user_ref) t limit 20
    );
    v_buttons jsonb := jsonb_build_array();
    w earnest.withdrawals;
begin
    for w in select * from earnest.user_withdrawals(p_user.user_ref, page_size => 20) u where u.finished_at is null loop
        v_lines := v_lines || render(
            case w.status when 'pending' then 'withdraw_pending' else 'withdraw_paying' end, p_profile, to_jsonb(w)
        );
        if w.status = 'pending' then
            v_buttons := v_buttons
                || action_row(render('withdraw_cancel_button', p_profile, to_jsonb(w)), 'cancel', w.id);
        end if;
    end loop;
    return keyboard(v_buttons) || jsonb_build_object('text', shorten_to_fit(
        render('withdraw', p_profile, p_markup => jsonb_build_object('lines', array_to_string(v_lines, E'\n')))
    ));
end;
$$;

-- The quote is the key, so a button that is pressed twice asks once.
create or replace function earnest_private.withdrawal_answer(
    p_user earnest_private.users,
    p_profile earnest_private.profiles,
    p_action text,
    p_id uuid
)
returns text
language plpgsql
as $$
declare
    v_receipt earnest.withdrawal_receipt;
begin
    if p_action = 'cancel' then
        return render('withdraw_cancelled', p_profile, to_jsonb(earnest.cancel_own_withdrawal(p_user.user_ref, p_id)));
    end if;
    v_receipt := earnest.request_withdrawal(p_user.user_ref, p_id, 'telegram ' || p_id);
    return render(
        case when v_receipt.replayed then 'withdraw_repeated' else 'withdraw_requested' end,
        p_profile, to_jsonb(v_receipt)
    );
exception when sqlstate 'EA000' then
    return withdrawal_refusal(p_profile, sqlerrm);
end;
$$;

create or replace function earnest_private.withdrawal_refusal(p_profile earnest_private.profiles, p_message text)
returns text
language sql stable
as $$
    select render(case split_part(p_message, ':', 1)
        when 'invalid_amount' then 'withdraw_too_little'
        when 'below_minimum' then 'withdraw_too_little'
        when 'insufficient_funds' then 'withdraw_too_much'
        when 'limit_exceeded' then 'withdraw_too_much'
        when 'daily_limit_reached' then 'withdraw_over_limit'
        when 'above_daily_cap' then 'withdraw_over_limit'
        when 'account_too_new' then 'withdraw_too_new'
        when 'amount_too_precise' then 'withdraw_too_precise'
        when 'no_destination' then 'payto_empty'
        when 'quote_expired' then 'withdraw_expired'
        when 'unknown_quote' then 'withdraw_expired'
        when 'wrong_withdrawal_status' then 'withdraw_too_late'
        else 'withdraw_refused'
    end, p_profile);
$$;

-- The API or the worker has encrypted the command's text as the update came in.
create or replace function earnest_private.payto_reply(
    p_user earnest_private.users,
    p_profile earnest_private.profiles,
    p_argument text,
    p_sealed jsonb
)
returns jsonb
language plpgsql
as $$
declare
    v_saved text := (earnest.get_destination(p_user.user_ref)).destination;
begin
    if p_sealed is not null then
        v_saved := (store_destination(p_user, p_sealed, null)).masked;
    end if;
    return jsonb_build_object('text', case
        when p_sealed is null and p_argument is not null then render('payto_refused', p_profile)
        when v_saved is null then escape_html(render('payto_empty', p_profile))
        else render('payto', p_profile, jsonb_build_object('destination', v_saved))
    end);
end;
$$;
