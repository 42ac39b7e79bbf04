-- A user can send any data as a button's, so it is only a request: the functions for end users decide.
create or replace function earnest_private.answer_button(p_user earnest_private.users, p_key text, p_button jsonb)
returns void
language plpgsql
as $$
declare
    v_profile profiles := profile_of(p_user.id);
    v_action text[] := regexp_match(
        (p_button ->> 'data') collate "C", '^earnest:(claim|start|tasks|box|top):(\d{1,9})$'
    );
    v_withdrawal text[] := regexp_match((p_button ->> 'data') collate "C", '^earnest:(withdraw|cancel):(.+)$');
    v_task text := (select t.name from tasks t where t.id = v_action[2]::integer);
    v_key text := 'telegram ' || p_key;
    v_answer text;
begin
    begin
        case coalesce(v_action[1], v_withdrawal[1])
            when 'withdraw', 'cancel' then
                v_answer := withdrawal_answer(p_user, v_profile, v_withdrawal[1], as_uuid(v_withdrawal[2]));
                -- The answer to a button is gone in seconds, and this one is about money.
                perform reply(p_user, p_key, jsonb_build_object('text', escape_html(v_answer)));
            when 'tasks' then
                perform reply(p_user, p_key, tasks_reply(p_user, v_profile, v_task));
            when 'start' then
                perform reply(p_user, p_key, start_reply(p_user, v_profile, v_task));
            when 'top' then
                perform reply(p_user, p_key, top_reply(
                    p_user, v_profile, (select b.name from open_boards b where b.id = v_action[2]::integer)
                ));
            when 'box' then
                perform reply(p_user, p_key, opening_reply(p_user, v_profile, v_action[2]::integer, v_key));
            else
                v_answer := claim_answer(v_profile, earnest.claim_open_task(p_user.user_ref, v_task, v_key));
        end case;
    exception when sqlstate 'EA000' then
        v_answer := refusal_answer(v_profile, sqlerrm);
    end;

    -- Telegram takes 200 characters, and only while the button is still spinning.
    perform enqueue(
        'telegram:answers', p_key, p_user.id,
        jsonb_strip_nulls(jsonb_build_object('callback_query_id', p_button -> 'id', 'text', cut_text(v_answer, 200))),
        clock() + interval '1 minute'
    );
end;
$$;

create or replace function earnest_private.claim_answer(p_profile earnest_private.profiles, p_claim earnest.claim)
returns text
language sql stable
as $$
    select render(case
        when p_claim.error is not null then 'claim_wrong_code'
        when p_claim.state <> 'completed' then 'claim_verifying'
        when p_claim.pending_until is not null then 'claim_pending'
        else 'claim_paid'
    end, p_profile, to_jsonb(p_claim));
$$;

create or replace function earnest_private.refusal_answer(p_profile earnest_private.profiles, p_message text)
returns text
language sql stable
as $$
    select render(case split_part(p_message, ':', 1)
        when 'already_claimed' then 'claim_repeated'
        when 'box_cooling_down' then 'claim_repeated'
        when 'being_verified' then 'claim_verifying'
        when 'claimed_too_soon' then 'claim_too_soon'
        when 'no_attempt' then 'claim_not_started'
        when 'too_many_guesses' then 'claim_throttled'
        else 'claim_refused'
    end, p_profile);
$$;

create or replace function earnest_private.button_row(p_text text, p_field text, p_value text)
returns jsonb
language sql stable
as $$
    select jsonb_build_array(jsonb_build_array(
        jsonb_build_object('text', cut_text(btrim(p_text, E' \n\r\t'), 100), p_field, p_value)
    ));
$$;

create or replace function earnest_private.action_row(p_text text, p_action text, p_id anyelement)
returns jsonb
language sql stable
as $$
    select button_row(p_text, 'callback_data', 'earnest:' || p_action || ':' || p_id::text);
$$;

create or replace function earnest_private.keyboard(p_rows jsonb)
returns jsonb
language sql stable
as $$
    select case
        when p_rows = '[]' then '{}'
        else jsonb_build_object('reply_markup', jsonb_build_object('inline_keyboard', p_rows))
    end;
$$;
