create or replace function earnest.discard_messages(lane text, out discarded integer)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_lane text := checked_name('lane', lane);
    v_now timestamptz := clock();
    -- The view shows these two kinds of lane by name, and the table has them by id.
    v_stored text := coalesce(
        (select 'webhook:' || e.id::text from webhook_endpoints e where v_lane = 'webhook:' || e.name),
        (select 'telegram:broadcast:' || b.id::text from broadcasts b where v_lane = 'telegram:broadcast:' || b.name),
        v_lane
    );
    -- Each half has an index, which holds nothing that was delivered.
    v_ids bigint[] := array(
        select m.id
        from (
            select p.id, p.public_id from outbox_messages p where p.status = 'pending' and p.lane = v_stored
            union all
            select d.id, d.public_id from outbox_messages d where d.status in ('dead', 'unknown') and d.lane = v_stored
            offset 0
        ) m
        where v_lane = (select o.lane from earnest.outbox o where o.id = m.public_id)
    );
begin
    if exists (select from outbox_messages m where m.id = any (v_ids) and not m.droppable) then
        perform fail('invalid_argument', 'lane', 'one whose messages hold no money', v_lane);
    end if;
    -- Of the messages whose lease ran out, only a webhook would go again. The others are yet to be marked unknown.
    update outbox_messages m
    set status = 'dropped', drop_reason = 'discarded', finished_at = v_now, attempt_token = null, locked_until = null
    where m.id = any (v_ids) and m.droppable and (m.status = 'pending' or m.status = 'dead')
        and (m.attempt_token is null or (m.lane ^@ 'webhook:' and m.locked_until <= v_now));
    get diagnostics discarded = row_count;
    perform audit('outbox.discarded', v_lane, null, null, jsonb_build_object('messages', discarded))
    where discarded > 0;
end;
$$;

comment on function earnest.discard_messages is
    'Drops a lane''s pending and dead messages for good. It leaves those that are being sent, and refuses a '
    'lane of payouts, which reject_withdrawal stops.';
