create or replace function earnest.retry_dead_messages(
    lane text default null,
    include_unknown boolean default false,
    out retried integer
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    retried := requeue(array(
        select m.id from outbox_messages m
        where m.status in ('dead', 'unknown') and (m.status = 'dead' or include_unknown) and (
            retry_dead_messages.lane is null or retry_dead_messages.lane = (earnest.get_message(m.public_id)).lane
        )
    ));
    perform audit('outbox.retried', lane, null, null, jsonb_build_object('messages', retried)) where retried > 0;
end;
$$;

comment on function earnest.retry_dead_messages is
    'Queues again every dead message, or those of one lane. With include_unknown it also takes those whose outcome '
    'is unknown, which users may then get twice.';
