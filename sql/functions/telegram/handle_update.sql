-- Earnest answers its own commands in private chats, and its own buttons. Everything else is the app's, as an event.
create or replace function earnest_private.handle_update(p_update earnest_private.telegram_updates)
returns void
language plpgsql
as $$
declare
    v_key text := p_update.bot_id || ' ' || p_update.update_id;
    v_message jsonb := case
        when p_update.body #>> '{message,chat,type}' = 'private' then p_update.body -> 'message' end;
    v_member jsonb := case
        when p_update.body #>> '{my_chat_member,chat,type}' = 'private' then p_update.body -> 'my_chat_member' end;
    v_button jsonb := case
        when p_update.body #>> '{callback_query,data}' ^@ 'earnest:' then p_update.body -> 'callback_query' end;
    v_words text[] := regexp_match(
        (v_message ->> 'text') collate "C",
        '^/(start|balance|tasks|answer|streak|box|invite|history|stop|help'
            || case when exists (select from open_boards) then '|top' else '' end
            || case when offers_withdrawals() then '|withdraw|payto' else '' end || ')(?:@\w+)?(?:\s+(\S.*)?)?$',
        'i'
    );
    v_command text := lower(v_words[1] collate "C");
    v_is_ours boolean := p_update.sender_id is not null and (v_words is not null or v_button is not null);
    v_user users := (select u from users u where u.telegram_id = p_update.sender_id);
begin
    v_user := case
        when v_user.id is not null then lock_user(v_user.user_ref)
        when v_is_ours then create_telegram_user(p_update.sender_id)
    end;
    -- The id moved before the lock was had. The next try finds its new user.
    if v_user.id is not null and v_user.telegram_id is distinct from p_update.sender_id then
        perform fail('telegram_id_taken', p_update.sender_id::text);
    end if;

    if v_user.id is not null and coalesce(v_message, v_member) is not null then
        perform set_reachability(
            v_user, case when v_member #>> '{new_chat_member,status}' = 'kicked' then 'the user blocked the bot' end,
            (coalesce(v_message, v_member) ->> 'date')::bigint, p_update.update_id
        );
    end if;

    perform note_departure(p_update.body -> 'chat_member') where p_update.body ? 'chat_member';

    if v_is_ours then
        perform note_presence(v_user.id, coalesce(v_message, v_button) -> 'from');
        -- A flood gets no answer, since answers would use up the rate that all users share. /stop always counts.
        if count_write(v_user.id) or v_command = 'stop' then
            perform answer_command(v_user, v_key, v_command, v_words[2], v_message) where v_words is not null;
            perform answer_button(v_user, v_key, v_button) where v_button is not null;
        end if;
    end if;

    -- The app may have a welcome of its own, and only it can read a deep link's payload.
    if not v_is_ours or v_command = 'start' then
        perform emit_event('telegram.update', v_key, v_user.id, jsonb_build_object(
            'bot_id', p_update.bot_id, 'user_ref', v_user.user_ref,
            'update', case when v_message is null then p_update.body
                else p_update.body #- '{message,sealed_destination}' end
        ), case when v_user.id is null then stranger_id(p_update.sender_id) end);
    end if;
end;
$$;
