-- Recipients are listed as fast as the worker can, but the outbox is fed only a little ahead of the sender. So the
-- first message leaves at once, and a million recipients do not become a million queued messages.
create or replace function earnest_private.advance_broadcasts()
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_broadcast broadcasts;
    v_count integer := 0;
begin
    for v_broadcast in
        select * from broadcasts b
        where b.finished_at is null and b.state <> 'draft'
            and (b.state in ('sending', 'cancelled') or (b.state = 'scheduled' and b.send_at <= v_now))
        order by b.id
        for no key update skip locked
    loop
        if v_broadcast.state = 'scheduled' then
            update broadcasts b set state = 'sending', last_user_id = (select coalesce(max(u.id), 0) from users u)
            where b.id = v_broadcast.id
            returning * into v_broadcast;
        end if;

        v_count := v_count + case v_broadcast.state
            when 'cancelled' then withdraw_broadcast(v_broadcast, v_now)
            else list_recipients(v_broadcast, v_now) + queue_recipients(v_broadcast, v_now)
        end;
        perform add_up_tallies(v_broadcast.id);
        perform finish_if_done(v_broadcast.id, v_now);
    end loop;
    return v_count;
end;
$$;

create or replace function earnest_private.list_recipients(p_broadcast earnest_private.broadcasts, p_now timestamptz)
returns integer
language plpgsql
as $$
declare
    v_until bigint := least(p_broadcast.listed_user_id + 2000, p_broadcast.last_user_id);
    v_listed integer;
begin
    if v_until = p_broadcast.listed_user_id then
        return 0;
    end if;
    insert into broadcast_deliveries (broadcast_id, user_id)
    select p_broadcast.id, a.user_id from audience(p_broadcast, p_now) a
    where a.user_id > p_broadcast.listed_user_id and a.user_id <= v_until;
    get diagnostics v_listed = row_count;

    update broadcasts b set listed_user_id = v_until, recipients = b.recipients + v_listed where b.id = p_broadcast.id;
    return (v_until - p_broadcast.listed_user_id)::integer;
end;
$$;

create or replace function earnest_private.queue_recipients(p_broadcast earnest_private.broadcasts, p_now timestamptz)
returns integer
language plpgsql
as $$
declare
    v_lane text := broadcast_lane(p_broadcast.id);
    v_user_ids bigint[];
begin
    if (select true from due_messages(v_lane, p_now) m order by m.available_at offset 200 limit 1) then
        return 0;
    end if;
    v_user_ids := array(
        select d.user_id from broadcast_deliveries d
        where d.broadcast_id = p_broadcast.id and d.user_id > p_broadcast.queued_user_id
        order by d.user_id limit 200
    );
    if cardinality(v_user_ids) > 0 then
        -- Sleepers are put off here, or the sender would do it one by one while it holds the bot's lock.
        perform enqueue(
            v_lane, r::text, r, jsonb_build_object('template', 'broadcast:' || p_broadcast.name),
            p_subject_id => p_broadcast.id,
            p_available_at => (select quiet_until(u, p_now) from users u where u.id = r)
        ) from unnest(v_user_ids) r;
        -- By range: given a list for an index's second column, the planner may read the whole broadcast instead.
        update broadcast_deliveries d set status = 'pending'
        where d.broadcast_id = p_broadcast.id
            and d.user_id between v_user_ids[1] and v_user_ids[cardinality(v_user_ids)];
        update broadcasts b set queued_user_id = v_user_ids[cardinality(v_user_ids)] where b.id = p_broadcast.id;
    end if;
    return cardinality(v_user_ids);
end;
$$;

create or replace function earnest_private.withdraw_broadcast(p_broadcast earnest_private.broadcasts, p_now timestamptz)
returns integer
language plpgsql
as $$
declare
    v_message outbox_messages;
    v_count integer := 0;
begin
    for v_message in
        select * from outbox_messages m
        where m.status = 'pending' and m.lane = broadcast_lane(p_broadcast.id) and (m.locked_until > p_now) is not true
        limit 200
        for update skip locked
    loop
        if v_message.attempt_token is null then
            perform drop_message(v_message.id, 'the broadcast was cancelled');
        else
            perform settle_abandoned(v_message.id, v_message.attempt_token, p_repeatable => false);
        end if;
        v_count := v_count + 1;
    end loop;
    return v_count;
end;
$$;

create or replace function earnest_private.add_up_tallies(p_id integer)
returns void
language plpgsql
as $$
begin
    with taken as (delete from broadcast_tallies t where t.broadcast_id = p_id returning t.*)
    update broadcasts b
    set delivered = b.delivered + s.delivered, dropped = b.dropped + s.dropped, dead = b.dead + s.dead,
        unknown = b.unknown + s.unknown
    from (
        select sum(t.delivered), sum(t.dropped), sum(t.dead), sum(t.unknown) from taken t having count(*) > 0
    ) s (delivered, dropped, dead, unknown)
    where b.id = p_id;
end;
$$;

-- Whoever has no outcome by then was erased or cancelled.
create or replace function earnest_private.finish_if_done(p_id integer, p_now timestamptz)
returns void
language plpgsql
as $$
begin
    update broadcasts b
    set state = case b.state when 'sending' then 'finished' else b.state end, finished_at = p_now,
        dropped = b.recipients - b.delivered - b.dead - b.unknown
    where b.id = p_id
        and (b.state = 'cancelled' or (b.listed_user_id = b.last_user_id and not exists (
            select from broadcast_deliveries d where d.broadcast_id = p_id and d.user_id > b.queued_user_id
        )))
        and not exists (select from broadcast_tallies t where t.broadcast_id = p_id)
        and not exists (select from outbox_messages m where m.status = 'pending' and m.lane = broadcast_lane(p_id));
end;
$$;

create or replace function earnest_private.clean_up_broadcast_deliveries()
returns integer
language sql
as $$
    select delete_old(
        'broadcast_deliveries', 'broadcast_id = any (array(select b.id from broadcasts b where b.finished_at < $1))',
        '720 hours'
    );
$$;
