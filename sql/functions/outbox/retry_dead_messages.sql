create or replace function earnest.retry_dead_messages(lane text default null, out retried integer)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    retried := requeue(array(
        select m.id from outbox_messages m
        where m.status = 'dead' and (
            retry_dead_messages.lane is null or retry_dead_messages.lane = (earnest.get_message(m.public_id)).lane
        )
    ));
end;
$$;

comment on function earnest.retry_dead_messages is
    'Queues again every dead message, or those of one lane. It leaves those whose outcome is unknown.';
