create or replace function earnest.send_message(
    user_ref text,
    body text,
    idempotency_key text,
    html boolean default false
)
returns earnest.queued_message
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := lock_user(user_ref);
    v_key text := v_user.id || ' ' || checked_name('idempotency_key', idempotency_key);
    v_payload jsonb := jsonb_strip_nulls(jsonb_build_object(
        'text', checked_text(body, html is true), 'parse_mode', case when html then 'HTML' end
    ));
    v_id uuid := message_id('telegram:messages', v_key);
    v_replayed boolean;
begin
    if v_user.telegram_id is null then
        perform fail('no_telegram_id', user_ref);
    end if;
    v_replayed := not enqueue('telegram:messages', v_key, v_user.id, v_payload);
    if v_replayed and v_payload <> (select m.payload from outbox_messages m where m.public_id = v_id) then
        perform fail('idempotency_mismatch', idempotency_key);
    end if;
    -- A chat takes one message a second, and every claim reads past those that wait for it.
    if not v_replayed and (
        select true from outbox_messages m
        where m.user_id = v_user.id and m.lane = 'telegram:messages' and m.finished_at is null
        order by m.created_at offset 100 limit 1
    ) then
        perform fail('limit_exceeded', format('the queue of messages for %L', user_ref), '100');
    end if;
    return row(v_id, 'pending', v_replayed)::earnest.queued_message;
end;
$$;

comment on function earnest.send_message is
    'Queues a Telegram message to a user, as plain text unless html is true. It is sent at most once, muted or not, '
    'and get_message tells the outcome. Keys are per user, and last 30 days. At most 100 may wait for one user.';
