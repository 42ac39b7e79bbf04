create or replace function earnest.discard_messages(lane text, out discarded integer)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_lane text := checked_name('lane', lane);
    v_now timestamptz := clock();
begin
    if exists (select from outbox_messages m where m.lane = v_lane and not m.droppable) then
        perform fail('invalid_argument', 'lane', 'one whose messages hold no money', v_lane);
    end if;
    -- Of the messages whose lease ran out, only a webhook would go again. The others are yet to be marked unknown.
    update outbox_messages m
    set status = 'dropped', drop_reason = 'discarded', finished_at = v_now, attempt_token = null, locked_until = null
    where m.public_id in (select o.id from earnest.outbox o where o.lane = v_lane)
        and m.droppable and (m.status = 'pending' or m.status = 'dead')
        and (m.attempt_token is null or (m.lane ^@ 'webhook:' and m.locked_until <= v_now));
    get diagnostics discarded = row_count;
    perform audit('outbox.discarded', v_lane, null, null, jsonb_build_object('messages', discarded))
    where discarded > 0;
end;
$$;

comment on function earnest.discard_messages is
    'Drops a lane''s pending and dead messages for good. It leaves those that are being sent, and refuses a '
    'lane of payouts, which reject_withdrawal stops.';
