-- How a provider's word differs from what the ledger knows. Null if it does not.
create or replace function earnest_private.contradiction_of(
    p_event earnest_private.payout_provider_events,
    p_request earnest_private.withdrawal_requests,
    p_telegram_id bigint
)
returns text
language sql stable
as $$
    select case
        when p_request.id is null then 'this database has no such withdrawal'
        when p_request.provider <> p_event.provider then 'the withdrawal is for another provider'
        when not p_event.paid and p_request.status = 'paid' then 'not paid, but the withdrawal was paid'
        when not p_event.paid and p_request.status = 'pending' then 'not paid, but the withdrawal was never sent'
        when not p_event.paid and p_request.finished_at is null and exists (
            select from payout_provider_events e
            where e.contradiction is not null and e.resolved_at is null and e.withdrawal_public_id = p_request.public_id
                and e.paid
        ) then 'not paid, but an earlier event said paid'
        when not p_event.paid then null
        when p_request.refund_id is not null then 'paid, but the withdrawal was refunded'
        when upper(p_event.asset) <> upper(p_request.asset) or p_event.amount <> p_request.payout_amount
            then 'paid in another amount or asset'
        when p_telegram_id <> p_request.telegram_id then 'paid to someone else'
        when p_event.reference <> (select p.reference from payout_transactions p where p.withdrawal_id = p_request.id)
            then 'paid under another reference, so perhaps twice'
    end;
$$;

-- Why an event whose id has come before is no mere repeat. Null if it is one.
create or replace function earnest_private.contradiction_of_repeat(
    p_first earnest_private.payout_provider_events,
    p_event earnest_private.payout_provider_events,
    p_request earnest_private.withdrawal_requests
)
returns text
language sql stable
as $$
    select case
        when (p_first.withdrawal_public_id, p_first.paid, upper(p_first.asset), p_first.amount, p_first.reference)
            <> (p_event.withdrawal_public_id, p_event.paid, upper(p_event.asset), p_event.amount, p_event.reference)
            then 'its event id was first used for something else'
        -- A request repeated after a restore. An operator may already have charged its user, by a correction.
        when p_request.id is not null and p_first.contradiction = contradiction_of(p_event, null, null)
            then 'it was first reported before this database had the withdrawal'
    end;
$$;

-- An open withdrawal keeps its hold and is sent no more, until an operator has looked.
create or replace function earnest_private.raise_contradiction(
    p_event earnest_private.payout_provider_events,
    p_request earnest_private.withdrawal_requests
)
returns void
language plpgsql
as $$
begin
    if p_request.id is not null and p_request.finished_at is null and p_event.paid then
        perform mark_unknown(p_request), stop_calling(p_request, 'the provider contradicts it');
    end if;
    -- The event may name a user who is not locked, so their erasure must not pass by before it is there to delete.
    perform from users u where u.id = p_event.user_id for key share;
    perform emit_event('payout.contradicted', e.id::text, p_event.user_id, jsonb_build_object(
        'id', e.id, 'provider', e.provider, 'withdrawal_id', e.withdrawal_id, 'user_ref', e.user_ref, 'paid', e.paid,
        'asset', e.asset, 'amount', e.amount::text, 'reference', e.reference, 'contradiction', e.contradiction
    ))
    from earnest.payout_events e where e.id = p_event.public_id;
end;
$$;
