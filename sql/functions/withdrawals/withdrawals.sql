create or replace view earnest.withdrawals as
select
    w.public_id as id,
    (select u.user_ref from earnest_private.users u where u.id = w.user_id) as user_ref,
    w.status::text, w.version, w.currency, w.amount, w.fee, w.asset, w.rate, w.payout_amount, w.provider,
    w.destination, w.fingerprint, w.reviewer, w.reason,
    case when w.status in ('approved', 'paying') and (p.status = 'sent') is not true
        then (select o.obstacle from earnest_private.payout_obstacles o where o.withdrawal_id = w.id)
    end as waits_for,
    p.status::text as payout_status, p.batch, p.reference,
    w.requested_at, w.decided_at, p.sent_at, w.finished_at, w.hold_id, w.payout_id, w.fee_id, w.refund_id
from earnest_private.withdrawal_requests w
left join earnest_private.payout_transactions p on p.withdrawal_id = w.id;

comment on view earnest.withdrawals is
    'Every withdrawal. Its money is held while it is "pending", "approved" or "paying". It ends "paid", or refunded as '
    '"cancelled", "rejected" or "failed". waits_for says what keeps a payout from leaving. The last four columns are '
    'its transactions.';

create or replace function earnest.get_withdrawal(id uuid)
returns earnest.withdrawals
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return describe_withdrawal((find_withdrawal(id)).public_id);
end;
$$;

comment on function earnest.get_withdrawal is 'One withdrawal.';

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

create or replace function earnest_private.withdrawal_at_cursor(p_cursor uuid)
returns earnest_private.withdrawal_requests
language plpgsql stable strict
as $$
begin
    return find_withdrawal(p_cursor);
exception when sqlstate 'EA000' then
    return fail('invalid_cursor', p_cursor::text)::withdrawal_requests;
end;
$$;

create or replace function earnest_private.announce_withdrawal(
    p_type text,
    w earnest_private.withdrawal_requests,
    p_template text default null
)
returns void
language plpgsql
as $$
begin
    perform announce(p_type, w.public_id::text, w.user_id, jsonb_build_object(
        'id', w.public_id, 'user_ref', u.user_ref, 'status', w.status, 'currency', w.currency,
        'amount', w.amount::text, 'fee', w.fee::text, 'asset', w.asset, 'payout_amount', w.payout_amount::text,
        'provider', w.provider, 'destination', w.destination, 'reason', w.reason
    ), p_template)
    from users u where u.id = w.user_id and has_audience(u);
end;
$$;

-- The caller holds the user. Their withdrawals stay, without where they went or what was written about them.
create or replace function earnest_private.erase_destinations(p_user_id bigint)
returns void
language sql
as $$
    update withdrawal_requests w set telegram_id = null, destination_id = null, destination = null, reason = null
    where w.user_id = p_user_id and coalesce(w.destination, w.reason) is not null;
    delete from withdrawal_quotes q where q.user_id = p_user_id and q.destination is not null;
    delete from payout_destinations d where d.user_id = p_user_id and d.replaced_at is null;
    delete from payout_destinations d where d.user_id = p_user_id and d.replaced_at is not null;
$$;
