create or replace function earnest.settle_webhooks(
    endpoint_id integer,
    token uuid,
    message_ids bigint[],
    status_codes integer[],
    errors text[] default null,
    out settled integer
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    -- The endpoint before its messages, as delete_webhook() locks them.
    if 410 = any (status_codes) then
        update webhook_endpoints e set disabled_reason = 'it answered 410 Gone'
        where e.id = endpoint_id
            and exists (select from outbox_messages m where m.id = any (message_ids) and m.attempt_token = token);
    end if;
    settled := settle(
        token,
        array(
            select row(
                r.id, case when r.status_code between 200 and 299 then 'delivered'::attempt_outcome else 'failed' end,
                r.status_code, r.error
            )::attempt_result
            from unnest(message_ids, status_codes, errors) r (id, status_code, error)
            -- In the order that an erasure takes them.
            order by r.id
        ),
        -- The schedule of Standard Webhooks.
        '{5 s, 5 min, 30 min, 2 h, 5 h, 10 h, 14 h, 20 h, 24 h}'
    );
end;
$$;

comment on function earnest.settle_webhooks is
    'For the worker: reports each message''s HTTP status, or the error where it got none. A report whose token no '
    'longer holds is ignored.';
