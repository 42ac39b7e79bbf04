create or replace function earnest.settle_telegram_call(
    bot_id bigint,
    token uuid,
    message_id bigint,
    status_code integer default null,
    description text default null,
    retry_after integer default null,
    connected boolean default true,
    result jsonb default null,
    out settled boolean
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_now timestamptz := clock();
    v_message outbox_messages;
    v_has_chat boolean;
    v_outcome attempt_outcome := telegram_outcome(status_code, description, connected);
begin
    -- Telegram does not say whether the chat or the bot must wait, and calling early lengthens the ban.
    if status_code = 429 then
        perform lock_bot(bot_id);
        update telegram_bots b
        set next_send_at = greatest(b.next_send_at, v_now + greatest(retry_after, 1) * interval '1 second')
        where b.bot_id = settle_telegram_call.bot_id;
    elsif v_outcome = 'delivered' then
        update telegram_bots b set faults = 0, resting_until = null
        where b.bot_id = settle_telegram_call.bot_id and b.faults > 0;
    elsif v_outcome = 'unknown' or status_code in (401, 404) then
        perform note_bot_fault(bot_id, m.attempted_at, v_now)
        from outbox_messages m where m.id = message_id and m.attempt_token = token;
    end if;

    select * into v_message from outbox_messages m where m.id = message_id and m.attempt_token = token for update;
    settled := found;
    if not settled then
        return;
    end if;

    if v_message.lane = 'telegram:checks' then
        v_outcome := check_outcome(v_message, status_code, description);
        perform note_check(v_message, case when status_code = 200 then result end, v_now) where v_outcome <> 'failed';
    end if;

    v_has_chat := reserve_chat(v_message, v_now + interval '1 second');
    if v_outcome is null then
        perform release_message(message_id);
    else
        perform settle(
            token, array[row(message_id, v_outcome, status_code, description)::attempt_result],
            '{5 s, 30 s, 2 min, 10 min, 30 min, 2 h}'
        );
    end if;
    if v_outcome = 'unwanted' and writes_to_chat(v_message.lane) and v_has_chat then
        -- The user may have unblocked the bot while this answer was on its way.
        perform set_reachability(u, coalesce(description, 'Telegram refused a message'), null)
        from users u join telegram_chats c on c.user_id = u.id
        where u.id = v_message.user_id and c.heard_at <= extract(epoch from v_message.attempted_at);
    end if;
end;
$$;

comment on function earnest.settle_telegram_call is
    'For the worker: reports Telegram''s answer. With no status_code there was none, and connected says whether the '
    'request may have left. result is what a membership check returned. With no message_id, it reports a '
    '429 to another call.';

-- Calls that were under way together fail together, and lengthen the rest only once.
create or replace function earnest_private.note_bot_fault(p_bot_id bigint, p_called_at timestamptz, p_now timestamptz)
returns void
language sql
as $$
    update telegram_bots b
    set faults = b.faults + 1, faulted_at = p_now, resting_until = p_now + rest_after(b.faults + 1)
    where b.bot_id = p_bot_id and (b.resting_until is null or p_called_at >= b.faulted_at);
$$;

-- One fault is no outage. From the second, the rest doubles from a second to five minutes.
create or replace function earnest_private.rest_after(p_faults integer)
returns interval
language sql immutable
as $$
    select case when p_faults >= 2 then least(1 << least(p_faults - 2, 9), 300) * interval '1 second' end;
$$;

-- Null where the fault is the pace, and not the message's.
create or replace function earnest_private.telegram_outcome(
    p_status_code integer,
    p_description text,
    p_connected boolean
)
returns earnest_private.attempt_outcome
language sql immutable
as $$
    select case
        when p_status_code = 200 then 'delivered'::attempt_outcome
        when p_status_code = 429 then null
        when p_status_code in (401, 404) then 'failed'
        when p_status_code = 403 or p_description ~ 'chat not found|query is too old' then 'unwanted'
        when p_status_code between 400 and 499 then 'rejected'
        when not p_connected then 'failed'
        -- Telegram takes no idempotency key, and a 5xx may come after the message went out.
        else 'unknown'
    end;
$$;
