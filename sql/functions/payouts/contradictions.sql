-- How a provider's word differs from what the ledger knows. Null if it does not.
create or replace function earnest_private.contradiction_of(
    v earnest_private.payout_provider_events,
    w earnest_private.withdrawal_requests,
    p_telegram_id bigint
)
returns text
language sql stable
as $$
    select case
        when w.id is null then 'this database has no such withdrawal'
        when w.provider <> v.provider then 'the withdrawal is for another provider'
        when not v.paid and w.status = 'paid' then 'not paid, but the withdrawal was paid'
        when not v.paid and w.status = 'pending' then 'not paid, but the withdrawal was never sent'
        when not v.paid and w.finished_at is null and exists (
            select from payout_provider_events e
            where e.contradiction is not null and e.resolved_at is null and e.withdrawal_public_id = w.public_id
                and e.paid
        ) then 'not paid, but an earlier event said paid'
        when not v.paid then null
        when w.refund_id is not null then 'paid, but the withdrawal was refunded'
        when upper(v.asset) <> upper(w.asset) or v.amount <> w.payout_amount then 'paid in another amount or asset'
        when p_telegram_id <> w.telegram_id then 'paid to someone else'
        when v.reference <> (select p.reference from payout_transactions p where p.withdrawal_id = w.id)
            then 'paid under another reference, so perhaps twice'
    end;
$$;

-- Why an event whose id has come before is no mere repeat. Null if it is one.
create or replace function earnest_private.contradiction_of_repeat(
    p_first earnest_private.payout_provider_events,
    v earnest_private.payout_provider_events,
    w earnest_private.withdrawal_requests
)
returns text
language sql stable
as $$
    select case
        when (p_first.withdrawal_public_id, p_first.paid, upper(p_first.asset), p_first.amount, p_first.reference)
            <> (v.withdrawal_public_id, v.paid, upper(v.asset), v.amount, v.reference)
            then 'its event id was first used for something else'
        -- A request repeated after a restore. An operator may already have charged its user, by a correction.
        when w.id is not null and p_first.contradiction = contradiction_of(v, null, null)
            then 'it was first reported before this database had the withdrawal'
    end;
$$;

-- An open withdrawal keeps its hold and is sent no more, until an operator has looked.
create or replace function earnest_private.raise_contradiction(
    v earnest_private.payout_provider_events,
    w earnest_private.withdrawal_requests
)
returns void
language plpgsql
as $$
begin
    if w.id is not null and w.finished_at is null and v.paid then
        perform mark_unknown(w), stop_calling(w, 'the provider contradicts it');
    end if;
    -- The event may name a user who is not locked, so their erasure must not pass by before it is there to delete.
    perform from users u where u.id = v.user_id for key share;
    perform emit_event('payout.contradicted', e.id::text, v.user_id, jsonb_build_object(
        'id', e.id, 'provider', e.provider, 'withdrawal_id', e.withdrawal_id, 'user_ref', e.user_ref, 'paid', e.paid,
        'asset', e.asset, 'amount', e.amount::text, 'reference', e.reference, 'contradiction', e.contradiction
    ))
    from earnest.payout_events e where e.id = v.public_id;
end;
$$;
