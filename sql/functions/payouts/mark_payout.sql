create or replace function earnest.mark_payout(
    id uuid,
    version integer,
    paid boolean,
    reference text default null,
    reason text default null
)
returns earnest.withdrawals
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_reference text := checked_optional_name('reference', reference);
    v_reason text := checked_optional_name('reason', reason);
    v_request withdrawal_requests := lock_withdrawal_for_review(id, version, '{paying}');
    v_message_id uuid := payout_message_id(v_request);
begin
    if paid is null then
        perform fail('missing_argument', 'paid');
    elsif paid then
        perform pay_withdrawal(v_request, v_reference);
    else
        perform fail('payout_under_way', mark_payout.id::text, rfc3339(m.locked_until))
        from outbox_messages m where m.public_id = v_message_id and m.locked_until > clock();
        perform refund_withdrawal(v_request, 'failed', v_reason);
        perform look_up_once_more(v_request) where v_request.provider = 'crypto_pay';
    end if;
    perform audit_case('withdrawal', id, v_request.user_id, 'paying', case when paid then 'paid' else 'failed' end);
    return describe_withdrawal(id);
end;
$$;

comment on function earnest.mark_payout is
    'Settles by hand a payout that has left: one of a batch, or one whose outcome is unknown. Not paid refunds it, and '
    'tells the user the reason.';

-- If the operator was wrong, that becomes a contradiction, and does not go unseen.
create or replace function earnest_private.look_up_once_more(p_request earnest_private.withdrawal_requests)
returns void
language sql
as $$
    update payout_transactions p set needs_look_up = true, refusal = null where p.withdrawal_id = p_request.id;
    update outbox_messages m
    set status = 'pending', failures = 0, available_at = clock() + interval '1 minute', finished_at = null,
        drop_reason = null
    where m.public_id = payout_message_id(p_request);
$$;
