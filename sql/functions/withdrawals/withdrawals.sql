create or replace view earnest.withdrawals as
select
    w.public_id as id,
    u.user_ref,
    w.status::text, w.version, w.currency, w.amount, w.fee, w.asset, w.rate, w.payout_amount, w.provider,
    w.destination, w.fingerprint, w.reviewer, w.reason,
    case when w.status in ('approved', 'paying') and (p.status = 'sent') is not true
        then (select o.obstacle from earnest_private.payout_obstacles o where o.withdrawal_id = w.id)
    end as waits_for,
    p.status::text as payout_status, p.batch, p.reference,
    w.requested_at, w.decided_at, p.sent_at, w.finished_at, w.hold_id, w.payout_id, w.fee_id, w.refund_id
from earnest_private.withdrawal_requests w
-- The offset keeps a plan that was made with no payouts from reading them all.
left join lateral (select * from earnest_private.payout_transactions p where p.withdrawal_id = w.id offset 0) p on true
left join earnest_private.users u on u.id = w.user_id;

comment on view earnest.withdrawals is
    'Every withdrawal. Its money is held while it is "pending", "approved" or "paying". It ends "paid", or refunded as '
    '"cancelled", "rejected" or "failed". waits_for says what keeps a payout from leaving. The last four columns are '
    'its transactions.';

create or replace function earnest_private.describe_withdrawal(p_public_id uuid)
returns earnest.withdrawals
language plpgsql stable
as $$
begin
    return (select w from earnest.withdrawals w where w.id = p_public_id);
end;
$$;

create or replace function earnest_private.find_withdrawal(p_public_id uuid)
returns earnest_private.withdrawal_requests
language plpgsql stable
as $$
declare
    v_request withdrawal_requests;
begin
    select * into v_request from withdrawal_requests w where w.public_id = p_public_id;
    if not found then
        perform refuse_unknown('unknown_withdrawal', 'id', p_public_id::text);
    end if;
    return v_request;
end;
$$;

-- Its user first, whose lock also guards its payout and its message.
create or replace function earnest_private.lock_withdrawal(p_public_id uuid)
returns earnest_private.withdrawal_requests
language plpgsql
as $$
declare
    v_request withdrawal_requests := find_withdrawal(p_public_id);
begin
    perform lock_holders(v_request.user_id);
    select * into v_request from withdrawal_requests w where w.id = v_request.id for no key update;
    return v_request;
end;
$$;

create or replace function earnest_private.announce_withdrawal(
    p_type text,
    p_request earnest_private.withdrawal_requests,
    p_template text default null
)
returns void
language plpgsql
as $$
begin
    perform announce(p_type, p_request.public_id::text, p_request.user_id, jsonb_build_object(
        'id', p_request.public_id, 'user_ref', u.user_ref, 'status', p_request.status, 'currency', p_request.currency,
        'amount', p_request.amount::text, 'fee', p_request.fee::text, 'asset', p_request.asset,
        'payout_amount', p_request.payout_amount::text, 'provider', p_request.provider,
        'destination', p_request.destination, 'reason', p_request.reason
    ), p_template)
    from users u where u.id = p_request.user_id and has_audience(u);
end;
$$;

create or replace function earnest_private.lock_withdrawal_for_review(
    p_public_id uuid,
    p_version integer,
    p_statuses earnest_private.withdrawal_status[]
)
returns earnest_private.withdrawal_requests
language plpgsql
as $$
declare
    v_request withdrawal_requests := lock_withdrawal(p_public_id);
begin
    perform require_version('withdrawal', p_public_id, v_request.status::text, v_request.version, p_version);
    if v_request.status <> all (p_statuses) then
        perform fail(
            'wrong_withdrawal_status', p_public_id::text, v_request.status::text, array_to_string(p_statuses, ' or ')
        );
    end if;
    return v_request;
end;
$$;

-- Checks a batch of {id, ...}, and takes the users of its withdrawals in lock order, whatever the order of its items.
create or replace function earnest_private.lock_named_withdrawals(p_field text, p_batch jsonb)
returns void
language plpgsql
as $$
begin
    perform require_batch(p_field, p_batch);
    perform lock_holders(variadic array(
        select w.user_id from jsonb_array_elements(p_batch) i
        cross join lateral (select * from withdrawal_requests w where w.public_id = as_uuid(i ->> 'id') offset 0) w
    ));
end;
$$;
