-- Why a withdrawal's money may not leave now, if there is a reason. One that has left before is within the cap.
create or replace view earnest_private.payout_obstacles as
select w.id as withdrawal_id, coalesce(
    (select o.obstacle from earnest_private.user_obstacles o where o.user_id = w.user_id),
    (select 'hold_payouts' from earnest_private.settings s where s.hold_payouts),
    (
        select 'provider' from earnest_private.payout_providers p
        left join earnest_private.webhook_endpoints e on e.id = p.endpoint_id
        where p.provider = w.provider and coalesce(p.paused_reason, e.disabled_reason) is not null
    ),
    (
        select 'daily_cap' from earnest_private.payout_room r
        where r.currency = w.currency and w.status = 'approved' and w.amount > r.room
    )
) as obstacle
from earnest_private.withdrawal_requests w;

-- Joined to many withdrawals, the view may be worked out for every one there has ever been.
create or replace function earnest_private.payout_obstacle(p_withdrawal_id bigint)
returns text
language plpgsql stable
as $$
begin
    return (select o.obstacle from payout_obstacles o where o.withdrawal_id = p_withdrawal_id);
end;
$$;

-- Counts a locked withdrawal as gone. The caller has found no obstacle, and has counted it against the cap.
create or replace function earnest_private.mark_sent(p_request earnest_private.withdrawal_requests, p_batch integer)
returns void
language plpgsql
as $$
declare
    v_sent withdrawal_requests;
begin
    update withdrawal_requests r set status = 'paying', version = r.version + 1 where r.id = p_request.id
    returning * into v_sent;
    update payout_transactions p set status = 'sent', sent_at = clock()
    where p.withdrawal_id = p_request.id and p.status = 'waiting';
    if not found then
        insert into payout_transactions (withdrawal_id, sent_at, batch, status)
        values (p_request.id, clock(), p_batch, 'sent');
        perform announce_withdrawal('withdrawal.sent', v_sent);
    end if;
end;
$$;

-- After a call that was turned away. If no other call can have paid, the money has not left after all.
create or replace function earnest_private.mark_unsent(p_request earnest_private.withdrawal_requests)
returns void
language plpgsql
as $$
declare
    v_sent_at timestamptz;
begin
    update payout_transactions p set status = 'waiting', needs_look_up = false
    where p.withdrawal_id = p_request.id and p.status = 'sent'
    returning p.sent_at into v_sent_at;
    if found then
        update withdrawal_requests r set status = 'approved', version = r.version + 1 where r.id = p_request.id;
        update payout_days d set sent = greatest(d.sent - p_request.amount, 0)
        where d.currency = p_request.currency and d.day = (v_sent_at at time zone 'UTC')::date;
        perform wake_payouts(p_request.currency);
    end if;
end;
$$;

create or replace function earnest_private.mark_unknown(p_request earnest_private.withdrawal_requests)
returns void
language plpgsql
as $$
begin
    insert into payout_transactions as p (withdrawal_id, sent_at, status) values (p_request.id, clock(), 'unknown')
    on conflict on constraint uq_payout_transactions_withdrawal do update set status = 'unknown'
    where p.status <> 'unknown';
    if found then
        update withdrawal_requests r set status = 'paying', version = r.version + 1 where r.id = p_request.id;
        perform announce_withdrawal('payout.unknown', find_withdrawal(p_request.public_id));
    end if;
end;
$$;

-- After a call that gave no answer. If it followed a refusal it was only a look-up, which cannot have paid.
create or replace function earnest_private.mark_unanswered(p_request earnest_private.withdrawal_requests)
returns void
language plpgsql
as $$
begin
    perform mark_unknown(p_request) from payout_transactions p
    where p.withdrawal_id = p_request.id and p.refusal is null and p.status in ('sent', 'unknown');
end;
$$;
