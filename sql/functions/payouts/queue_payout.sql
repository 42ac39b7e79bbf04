create or replace function earnest_private.queue_payout(p_request earnest_private.withdrawal_requests)
returns void
language plpgsql
as $$
begin
    perform enqueue(
        'payout:' || p_request.provider, p_request.public_id::text, p_request.user_id, '{}',
        p_subject_id => p_request.id, p_droppable => false
    )
    where p_request.provider <> 'manual';
end;
$$;

create or replace function earnest_private.payout_message_id(p_request earnest_private.withdrawal_requests)
returns uuid
language sql stable
as $$
    select message_id('payout:' || p_request.provider, p_request.public_id::text);
$$;

-- Taking the token away silences a call that is under way, unless it reports an outcome. Its lease stays, so that
-- mark_payout() still waits for it.
create or replace function earnest_private.stop_calling(p_request earnest_private.withdrawal_requests, p_reason text)
returns void
language plpgsql
as $$
declare
    v_id uuid := payout_message_id(p_request);
begin
    update outbox_messages m
    set status = 'dropped', drop_reason = p_reason, finished_at = clock(), attempt_token = null
    where m.public_id = v_id and m.status not in ('delivered', 'dropped');
end;
$$;
