create or replace function earnest.settle_payout(
    token uuid,
    id uuid,
    outcome text,
    status_code integer default null,
    error text default null,
    report jsonb default null,
    out settled boolean
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_request withdrawal_requests := lock_withdrawal(id);
    v_payout payout_transactions := (select p from payout_transactions p where p.withdrawal_id = v_request.id);
    v_message_public_id uuid := payout_message_id(v_request);
    v_message_id bigint;
    v_result attempt_outcome;
begin
    perform checked_choice(
        'outcome', outcome, 'reported', 'accepted', 'refused', 'absent', 'halted', 'unsent', 'unknown'
    );
    select m.id into v_message_id from outbox_messages m
    where m.public_id = v_message_public_id and m.attempt_token = token for update;
    settled := found;

    if settled then
        v_result := follow_call(v_request, v_payout, v_message_id, outcome, error);
        if v_result is null then
            perform release_message(v_message_id);
        else
            perform settle(
                token,
                array[row(v_message_id, v_result, status_code, coalesce(error, v_payout.refusal))::attempt_result],
                '{1 s, 2 s, 5 s, 15 s, 1 min, 5 min, 30 min, 2 h, 5 h, 10 h, 24 h}'
            );
        end if;
        -- A call that timed out may still be on its way, so after one, only an operator may refund.
        if outcome = 'absent' and v_payout.refusal is not null and v_payout.status = 'sent' then
            perform refund_withdrawal(v_request, 'failed', v_payout.refusal);
        end if;
    end if;
    -- What a provider says of the money counts, however late it comes.
    perform take_report(v_request.provider, report || jsonb_build_object('id', id), p_audit => false)
    where outcome = 'reported';
end;
$$;

comment on function earnest.settle_payout is
    'For the worker: what came of a call. "reported": the provider says paid or not paid, in the report. "accepted": '
    'it will call back. "refused": it will not pay this. "absent": a look-up found nothing. "halted": it can pay '
    'nobody. "unsent": the payment never reached it. "unknown": anything else.';

-- Moves the payout on, and returns how the attempt ended. Null if it does not count, and the next call is due at once.
create or replace function earnest_private.follow_call(
    p_request earnest_private.withdrawal_requests,
    p_payout earnest_private.payout_transactions,
    p_message_id bigint,
    p_outcome text,
    p_error text
)
returns earnest_private.attempt_outcome
language plpgsql
as $$
begin
    -- The look-up that follows a refund by hand.
    if p_request.finished_at is not null then
        return case when p_outcome in ('reported', 'absent') then 'delivered'::attempt_outcome else 'failed' end;
    end if;
    case p_outcome
        when 'reported' then
            return 'delivered'::attempt_outcome;
        when 'accepted' then
            update payout_transactions p set status = 'sent' where p.withdrawal_id = p_request.id;
            return 'delivered'::attempt_outcome;
        when 'refused' then
            -- No refund before a look-up: a database that was restored may have paid this already.
            update payout_transactions p set refusal = coalesce(left(p_error, 255), 'refused'), needs_look_up = true
            where p.withdrawal_id = p_request.id;
            return null;
        when 'absent' then
            if p_payout.refusal is not null then
                update payout_transactions p set refusal = null where p.withdrawal_id = p_request.id;
                return 'rejected'::attempt_outcome;
            elsif payout_obstacle(p_request.id) is null then
                update payout_transactions p set needs_look_up = false where p.withdrawal_id = p_request.id;
            else
                -- No repeat may go, which would have found out if the lost call lands after all. So it looks again.
                update outbox_messages m set available_at = clock() + interval '1 minute' where m.id = p_message_id;
            end if;
            return null;
        when 'halted' then
            perform pause_provider(p_request.provider, coalesce(p_error, 'it can pay nobody')), mark_unsent(p_request);
            return null;
        when 'unsent' then
            perform mark_unsent(p_request);
            return 'failed'::attempt_outcome;
        else
            perform mark_unanswered(p_request);
            return 'failed'::attempt_outcome;
    end case;
end;
$$;
