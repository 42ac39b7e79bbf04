-- The two ends of a locked withdrawal. Both post under one key, so the ledger itself takes only one of them.

create or replace function earnest_private.pay_withdrawal(
    p_request earnest_private.withdrawal_requests,
    p_reference text
)
returns void
language plpgsql
as $$
declare
    v_held wallet := reopen_wallet((find_transaction(p_request.hold_id)).to_account_id);
    v_payout earnest.posting := post(
        'withdrawal_payout', 'withdrawal_end', p_request.public_id::text, v_held, system_wallet(v_held, 'paid_out'),
        p_request.amount - p_request.fee, p_reference => p_request.public_id::text
    );
    v_fee earnest.posting;
    v_paid withdrawal_requests;
begin
    if p_request.fee > 0 then
        v_fee := post(
            'withdrawal_fee', 'withdrawal_fee', p_request.public_id::text, v_held, system_wallet(v_held, 'fees'),
            p_request.fee,
            p_reference => p_request.public_id::text
        );
    end if;
    update withdrawal_requests r
    set status = 'paid', version = r.version + 1, payout_id = v_payout.id, fee_id = v_fee.id,
        finished_at = v_payout.created_at
    where r.id = p_request.id
    returning * into v_paid;

    -- A restored database may never have sent it.
    insert into payout_transactions (withdrawal_id, sent_at, status, reference)
    values (p_request.id, v_payout.created_at, 'paid', p_reference)
    on conflict on constraint uq_payout_transactions_withdrawal do update set status = 'paid', reference = p_reference;
    perform stop_calling(p_request, 'the withdrawal was paid');
    perform announce_withdrawal('withdrawal.paid', v_paid, 'withdrawal_paid');
end;
$$;

-- The whole amount goes back, fee and all, even to a user who is suspended.
create or replace function earnest_private.refund_withdrawal(
    p_request earnest_private.withdrawal_requests,
    p_status earnest_private.withdrawal_status,
    p_reason text
)
returns void
language plpgsql
as $$
declare
    v_hold ledger_transactions := find_transaction(p_request.hold_id);
    v_refund earnest.posting := post(
        'withdrawal_refund', 'withdrawal_end', p_request.public_id::text, reopen_wallet(v_hold.to_account_id),
        reopen_wallet(v_hold.from_account_id), p_request.amount,
        p_reference => p_request.public_id::text, p_original_id => v_hold.id
    );
    v_refunded withdrawal_requests;
begin
    update withdrawal_requests r
    set status = p_status, version = r.version + 1, refund_id = v_refund.id, reason = p_reason,
        finished_at = v_refund.created_at
    where r.id = p_request.id
    returning * into v_refunded;

    update payout_transactions p set status = 'not_paid' where p.withdrawal_id = p_request.id;
    perform stop_calling(p_request, 'the withdrawal was refunded');
    case p_status
        when 'cancelled' then perform announce_withdrawal('withdrawal.cancelled', v_refunded);
        when 'rejected' then perform announce_withdrawal('withdrawal.rejected', v_refunded, 'withdrawal_rejected');
        else perform announce_withdrawal('withdrawal.failed', v_refunded, 'withdrawal_failed');
    end case;
end;
$$;
