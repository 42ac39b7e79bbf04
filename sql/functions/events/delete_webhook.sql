create or replace function earnest.delete_webhook(webhook text, out discarded integer)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_endpoint webhook_endpoints := lock_webhook(webhook);
    v_lane text := webhook_lane(v_endpoint.id);
begin
    perform dismiss_payer(v_endpoint.id);
    delete from webhook_endpoints e where e.id = v_endpoint.id;
    discarded := delete_messages(
        array(select m.id from outbox_messages m where m.status = 'pending' and m.lane = v_lane)
        || array(select m.id from outbox_messages m where m.status = 'dead' and m.lane = v_lane)
    );
end;
$$;

comment on function earnest.delete_webhook is 'Removes an endpoint, with the messages that it has not received.';
