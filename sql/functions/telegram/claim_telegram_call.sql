-- One call at a time, at the moment it is to be made. So a claim is also the mark "being sent": a crash strands no
-- batch, a reply overtakes a broadcast at once, and a pause, a block or an erasure holds from the next message on.
create or replace function earnest.claim_telegram_call(
    bot_id bigint,
    token uuid,
    bot_username text default null,
    out message_id bigint,
    out method text,
    out parameters jsonb,
    out sealed_line text,
    out wait_seconds float8
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_settings settings := current_settings();
    -- A little under the limit, because calls that leave evenly do not arrive evenly.
    v_gap interval := interval '1.04 seconds' / v_settings.telegram_per_second::float8;
    v_lanes text[] := due_telegram_lanes(clock());
    v_bot telegram_bots;
    v_turn timestamptz;
    v_now timestamptz;
    v_message outbox_messages;
begin
    if v_settings.hold_effects or cardinality(v_lanes) = 0 then
        return;
    end if;

    v_bot := lock_bot(bot_id);
    v_turn := greatest(v_bot.next_send_at, v_bot.resting_until);
    v_now := clock();
    if v_turn > v_now or token is null then
        wait_seconds := extract(epoch from greatest(v_turn, v_now) - v_now)::float8;
        return;
    end if;

    v_message := next_sendable_message(v_lanes, v_now);
    if v_message.id is null or not reserve_chat(v_message, lease_end(v_now)) then
        wait_seconds := 0.02;
        return;
    end if;

    message_id := v_message.id;
    perform lease(array[v_message.id], token, v_now);
    select * into method, parameters, sealed_line from describe_call(v_message, bot_username);

    -- Timed last, or a slow claim would leave together with the next. A few milliseconds late do not slow the pace.
    v_now := clock();
    v_turn := greatest(v_turn, v_now - interval '15 ms') + v_gap;
    -- In an outage the calls go one at a time, since each may take long to fail.
    update telegram_bots b set next_send_at = v_turn, resting_until = v_now + rest_after(b.faults)
    where b.bot_id = claim_telegram_call.bot_id;
    wait_seconds := extract(epoch from v_turn - v_now)::float8;
end;
$$;

comment on function earnest.claim_telegram_call is
    'For the worker: the Bot API call to make right now, if the rates allow one, and how long to wait before asking '
    'again. No wait means that nothing is due. With no token it claims nothing, and only tells the wait.';

create or replace function earnest_private.lock_bot(p_bot_id bigint)
returns earnest_private.telegram_bots
language plpgsql
as $$
declare
    v_bot telegram_bots;
begin
    insert into telegram_bots (bot_id) values (checked_range('bot_id', p_bot_id, 1, 9223372036854775807))
    on conflict do nothing;
    select * into v_bot from telegram_bots b where b.bot_id = p_bot_id for no key update;
    return v_bot;
end;
$$;

-- Most urgent first.
create or replace function earnest_private.due_telegram_lanes(p_now timestamptz)
returns text[]
language plpgsql stable
as $$
begin
    return array(
        select l.lane
        from unnest(
            '{telegram:answers, telegram:replies, telegram:checks, telegram:notices, telegram:messages,
                telegram:reminders}'::text[]
            || array(
                select broadcast_lane(b.id) from broadcasts b
                where b.finished_at is null and b.state = 'sending' order by b.id
            )
        ) with ordinality l (lane, rank)
        where (select true from due_messages(l.lane, p_now) m order by m.available_at limit 1)
        order by l.rank
    );
end;
$$;

-- Passes over chats that have just had a message or that an app's open transaction holds, and clears away what must not
-- go out, a hundred rows at most.
create or replace function earnest_private.next_sendable_message(p_lanes text[], p_now timestamptz)
returns earnest_private.outbox_messages
language plpgsql
as $$
declare
    v_lane text;
    v_message outbox_messages;
begin
    foreach v_lane in array p_lanes loop
        for v_try in 1..100 loop
            select * into v_message from outbox_messages m
            where is_due(m, v_lane, p_now) and (
                not writes_to_chat(v_lane)
                or coalesce((
                    select case when c.next_send_at > p_now then false else try_lock_chat(c.user_id) end
                    from telegram_chats c where c.user_id = m.user_id
                ), true)
            )
            order by m.available_at, m.id
            limit 1
            for update skip locked;
            exit when not found;
            if clear_for_sending(v_message, p_now) then
                return v_message;
            end if;
        end loop;
    end loop;
    return null;
end;
$$;

create or replace function earnest_private.try_lock_chat(p_user_id bigint)
returns boolean
language plpgsql
as $$
begin
    perform from telegram_chats c where c.user_id = p_user_id for no key update skip locked;
    return found;
end;
$$;

-- Whether the message may go now. If not, it has been settled, dropped or put off.
create or replace function earnest_private.clear_for_sending(
    p_message earnest_private.outbox_messages,
    p_now timestamptz
)
returns boolean
language plpgsql
as $$
declare
    v_user users := (select u from users u where u.id = p_message.user_id);
    v_unasked boolean := writes_to_chat(p_message.lane)
        and p_message.lane not in ('telegram:replies', 'telegram:messages');
    v_quiet_until timestamptz := case when v_unasked then quiet_until(v_user, p_now) end;
    v_objection text := coalesce(
        case when v_user.telegram_id is null and p_message.lane <> 'telegram:checks'
            then 'the user has no Telegram id' end,
        (select c.unreachable_reason from telegram_chats c
            where c.user_id = v_user.id and writes_to_chat(p_message.lane)),
        case
            when p_message.expires_at <= coalesce(v_quiet_until, p_now) then 'it would come too late'
            when v_unasked and not exists (select from listeners l where l.user_id = v_user.id)
                then 'the user is muted or suspended'
            when p_message.lane = 'telegram:reminders' and not is_still_needed(p_message.subject_id, v_user, p_now)
                then 'the reminder is no longer needed'
        end
    );
begin
    if p_message.attempt_token is not null then
        perform settle_abandoned(
            p_message.id, p_message.attempt_token, p_repeatable => p_message.lane = 'telegram:checks'
        );
    elsif v_objection is not null then
        perform drop_message(p_message.id, v_objection);
    elsif v_quiet_until is not null then
        update outbox_messages m set available_at = v_quiet_until where m.id = p_message.id;
    else
        return true;
    end if;
    return false;
end;
$$;

-- Answering a button and checking a membership put no message in the chat, so its rate and its block do not apply.
create or replace function earnest_private.writes_to_chat(p_lane text)
returns boolean
language sql immutable
as $$
    select p_lane not in ('telegram:answers', 'telegram:checks');
$$;

-- False if the chat stays locked: the wait outlasts a step, but an app's transaction may be open for any time.
create or replace function earnest_private.reserve_chat(p_message earnest_private.outbox_messages, p_until timestamptz)
returns boolean
language plpgsql set lock_timeout = '250ms'
as $$
begin
    if writes_to_chat(p_message.lane) then
        insert into telegram_chats (user_id, next_send_at) values (p_message.user_id, p_until)
        on conflict (user_id) do update set next_send_at = excluded.next_send_at;
    end if;
    return true;
exception when lock_not_available then
    return false;
end;
$$;

-- A payload is a call's parameters, or names a template to be rendered now. The reaction line never enters the
-- outbox: the worker decrypts it, and puts it where the control character U+0001 stands.
create or replace function earnest_private.describe_call(
    p_message earnest_private.outbox_messages,
    p_bot_username text,
    out method text,
    out parameters jsonb,
    out sealed_line text
)
language plpgsql stable
as $$
begin
    method := case p_message.lane
        when 'telegram:answers' then 'answerCallbackQuery'
        when 'telegram:checks' then 'getChatMember'
        else 'sendMessage'
    end;
    parameters := p_message.payload;
    if parameters ? 'template' then
        sealed_line := (
            select r.sealed_line from earnest.arrival_reactions r where r.id = (parameters ->> 'reaction_id')::uuid
        );
        parameters := jsonb_build_object('parse_mode', 'HTML', 'text', render(
            parameters ->> 'template', profile_of(p_message.user_id),
            coalesce(parameters -> 'values', '{}') || jsonb_build_object('bot', p_bot_username),
            jsonb_build_object('line', chr(1))
        ));
    end if;
    if method = 'sendMessage' then
        parameters := parameters
            || (select jsonb_build_object('chat_id', u.telegram_id) from users u where u.id = p_message.user_id);
    elsif method = 'getChatMember' then
        parameters := parameters - '{attempt, question}'::text[];
    end if;
end;
$$;
