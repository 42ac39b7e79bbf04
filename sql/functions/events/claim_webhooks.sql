create or replace function earnest.claim_webhooks(endpoint_id integer, token uuid, batch_size integer)
returns table (message_id bigint, webhook_id uuid, body text)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_now timestamptz := clock();
    v_lane text := webhook_lane(endpoint_id);
    v_limit bigint := checked_range('batch_size', batch_size, 1, 1000);
    v_ids bigint[];
begin
    perform from webhook_endpoints e, settings s
    where e.id = endpoint_id and e.disabled_reason is null and s.only_row and not s.hold_effects and token is not null;
    if not found then
        return;
    end if;

    -- A message whose lease ran out is only put back, for the next call to claim.
    select array_agg(m.id) filter (where case when m.attempt_token is null then true
        else settle_abandoned(m.id, m.attempt_token, p_repeatable => true) is null end)
    into v_ids
    from (
        select d.id, d.attempt_token from due_messages(v_lane, v_now) d
        order by d.available_at, d.id
        limit v_limit
        for update skip locked
    ) m;
    return query select m.id, m.public_id, m.payload::text from lease(v_ids, token, v_now) m;
end;
$$;

comment on function earnest.claim_webhooks is
    'For the worker: leases an endpoint''s oldest due messages for 30 seconds, under a token that is new for each call.';
