create or replace function earnest.record_payout_report(
    provider text,
    report jsonb,
    out id uuid,
    out status text,
    out error text
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_provider text := checked_provider(provider);
    v_event payout_provider_events;
begin
    id := uuid_field(report, 'id');
    if checked_choice('status', text_field(report, 'status'), 'paid', 'not_paid', 'out_of_funds') = 'out_of_funds' then
        perform take_shortfall(v_provider, report);
    else
        v_event := take_report(v_provider, report, p_audit => true);
        error := case when v_event.contradiction is not null then refusal('payout_contradicted') end;
    end if;
    status := (select w.status::text from withdrawal_requests w where w.public_id = record_payout_report.id);
end;
$$;

comment on function earnest.record_payout_report is
    'For the payer''s callback: {event_id, id, status, reference, reason, asset, amount}, whose status is "paid", '
    '"not_paid" or "out_of_funds". An event counts once. One that contradicts the ledger is kept, and named in error.';

-- A payer took an order, and has since found that it lacks the funds. It gets the order again once it is resumed.
create or replace function earnest_private.take_shortfall(p_provider text, p_report jsonb)
returns void
language plpgsql
as $$
declare
    v_event payout_provider_events := read_report(p_provider, p_report || '{"status": "not_paid"}');
    v_request withdrawal_requests := (
        select r from withdrawal_requests r where r.public_id = v_event.withdrawal_public_id
    );
    v_message_id uuid := payout_message_id(v_request);
begin
    if v_request.id is not null then
        v_request := lock_withdrawal(v_request.public_id);
    end if;
    v_event.user_id := v_request.user_id;
    v_event.paid := null;
    v_event.event_id := 'out of funds ' || coalesce(p_report ->> 'event_id', gen_random_uuid()::text);
    if (store_report(v_event)).id is not null then
        return;
    end if;

    perform pause_provider(p_provider, 'it is out of funds');
    -- Without its token, a call that is under way cannot end the message with an "accepted" that this has overtaken.
    update outbox_messages m
    set status = 'pending', failures = 0, available_at = clock(), finished_at = null, attempt_token = null
    where m.public_id = v_message_id and m.status <> 'dropped' and v_request.status = 'paying'
        and v_request.provider = p_provider;
    -- The payer may have kept the order, so a repeat that is turned away must not free it for a refund.
    perform mark_unknown(v_request) where found;
end;
$$;
