create or replace function earnest.record_telegram_update("update" jsonb, bot_id bigint, out stored boolean)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_now timestamptz := clock();
    v_sender jsonb := coalesce(
        jsonb_path_query_first("update", '$.*.from.id'), jsonb_path_query_first("update", '$.*.user.id')
    );
begin
    if (("update" -> 'update_id')::text collate "C" ~ '^\d{1,18}$') is not true then
        perform fail('invalid_argument', 'update_id', 'a whole number', "update" ->> 'update_id');
    end if;

    -- No high-water mark: after a quiet week, Telegram starts again from a random id.
    insert into telegram_updates (bot_id, update_id, sender_id, body, received_at, available_at)
    values (
        checked_range('bot_id', bot_id, 1, 9223372036854775807), ("update" ->> 'update_id')::bigint,
        case when is_telegram_id(v_sender) then v_sender::bigint end, "update", v_now, v_now
    )
    on conflict do nothing;
    stored := found;
end;
$$;

comment on function earnest.record_telegram_update is
    'Stores an update of the Bot API for the worker, once for each bot. The bot''s id is the number that its token '
    'starts with.';

-- The rows stay, so that a redelivery does not bring an erased user back.
create or replace function earnest_private.forget_telegram_updates(p_sender_id bigint)
returns void
language sql
as $$
    update telegram_updates t
    set processing_status = 'processed', body = null, sender_id = null, available_at = null, last_error = null
    where t.sender_id = p_sender_id;
$$;

-- Telegram redelivers for a day at most. One that was set aside waits as long for a retry as a dead message does.
create or replace function earnest_private.clean_up_telegram_updates()
returns integer
language sql
as $$
    select delete_old('telegram_updates', 'processing_status = ''processed'' and received_at < $1', '72 hours')
        + delete_old('telegram_updates', 'processing_status = ''set_aside'' and received_at < $1', '720 hours');
$$;
