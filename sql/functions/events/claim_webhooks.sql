create or replace function earnest.claim_webhooks(endpoint_id integer, token uuid, batch_size integer)
returns table (message_id bigint, webhook_id uuid, body text)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_now timestamptz := clock();
    v_lane text := webhook_lane(endpoint_id);
    v_limit bigint := checked_range('batch_size', batch_size, 1, 1000);
    v_ids bigint[];
    v_abandoned bigint[];
begin
    perform from webhook_endpoints e, settings s
    where e.id = endpoint_id and e.disabled_reason is null and s.only_row and not s.hold_effects and token is not null;
    if not found then
        return;
    end if;

    select array_agg(m.id), array_agg(m.id) filter (where m.attempt_token is not null) into v_ids, v_abandoned
    from (
        select d.id, d.attempt_token from outbox_messages d
        where is_due(d, v_lane, v_now)
        order by d.available_at, d.id
        limit v_limit
        for update skip locked
    ) m;
    if v_abandoned is not null then
        perform settle_abandoned(m.id, m.attempt_token, p_repeatable => true)
        from outbox_messages m where m.id = any (v_abandoned);
        -- For some, that was the last try.
        v_ids := array(select m.id from outbox_messages m where m.id = any (v_ids) and m.finished_at is null);
    end if;
    return query select m.id, m.public_id, m.payload::text from lease(v_ids, token, v_now) m;
end;
$$;

comment on function earnest.claim_webhooks is
    'For the worker: leases an endpoint''s oldest due messages for 30 seconds, under a new token.';
