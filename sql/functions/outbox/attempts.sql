-- An effect is claimed with a lease and a token, carried out with no transaction open, and settled by that token.

create or replace function earnest_private.is_due(m earnest_private.outbox_messages, p_lane text, p_now timestamptz)
returns boolean
language sql immutable
as $$
    select m.status = 'pending' and m.lane = p_lane and m.available_at <= p_now
        and (m.locked_until > p_now) is not true;
$$;

-- Only for looking. FOR UPDATE on a function's rows silently locks nothing, so a claim reads the table, with is_due().
create or replace function earnest_private.due_messages(p_lane text, p_now timestamptz)
returns setof earnest_private.outbox_messages
language sql stable
as $$
    select * from outbox_messages m where is_due(m, p_lane, p_now);
$$;

-- Workers give up on a call after 20 seconds, which leaves them time to report it.
create or replace function earnest_private.lease_end(p_now timestamptz)
returns timestamptz
language sql stable
as $$
    select p_now + interval '30 seconds';
$$;

-- The caller has locked the rows.
create or replace function earnest_private.lease(p_ids bigint[], p_token uuid, p_now timestamptz)
returns table (id bigint, public_id uuid, payload jsonb)
language plpgsql
as $$
begin
    return query
    update outbox_messages m
    set attempt_token = p_token, attempts = m.attempts + 1, attempted_at = p_now, locked_until = lease_end(p_now)
    where m.id = any (p_ids)
    returning m.id, m.public_id, m.payload;
end;
$$;

-- Records each result whose token still holds, and returns how many did. p_waits is the pause after each failure in
-- turn; when it has run out, the message is dead. The messages are locked in the order of the results.
create or replace function earnest_private.settle(
    p_token uuid,
    p_results earnest_private.attempt_result[],
    p_waits interval[]
)
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_count integer;
begin
    with settled as (
        update outbox_messages m
        set status = case r.outcome
                when 'delivered' then 'delivered'::outbox_status
                when 'unwanted' then 'dropped'
                when 'unknown' then 'unknown'
                else case when r.outcome = 'failed' and m.failures < cardinality(p_waits)
                    then 'pending'::outbox_status else 'dead' end
            end,
            available_at = case when r.outcome = 'failed' then coalesce(v_now + p_waits[m.failures + 1], m.available_at)
                else m.available_at end,
            finished_at = case when r.outcome <> 'failed' or m.failures >= cardinality(p_waits) then v_now end,
            failures = m.failures + (r.outcome <> 'delivered')::integer,
            drop_reason = case when r.outcome = 'unwanted' then r.error end,
            attempt_token = null, locked_until = null
        from unnest(p_results) r
        where m.id = r.message_id and m.attempt_token = p_token
        returning m.id, m.attempts, m.attempted_at, r.outcome, r.status_code, r.error
    ),
    failed as (
        insert into outbox_failures (message_id, attempt_number, error)
        select s.id, s.attempts, left(coalesce(s.error, 'HTTP ' || s.status_code, 'no answer'), 500)
        from settled s where s.outcome <> 'delivered'
    )
    insert into message_attempts (message_id, number, started_at, finished_at, outcome, status_code)
    select s.id, s.attempts, s.attempted_at, v_now, s.outcome,
        case when s.status_code is not null then checked_range('status_code', s.status_code, 0, 999) end
    from settled s;
    get diagnostics v_count = row_count;
    return v_count;
end;
$$;

-- For a message whose lease ran out. Only a receiver that deduplicates may get it again.
create or replace function earnest_private.settle_abandoned(p_id bigint, p_token uuid, p_repeatable boolean)
returns integer
language sql
as $$
    select settle(
        p_token,
        array[row(
            p_id, case when p_repeatable then 'failed'::attempt_outcome else 'unknown' end, null,
            'the worker did not report before its lease ended'
        )::attempt_result],
        array_fill(interval '0', array[20])
    );
$$;

create or replace function earnest_private.drop_message(p_id bigint, p_reason text)
returns void
language plpgsql
as $$
begin
    update outbox_messages m set status = 'dropped', drop_reason = p_reason, finished_at = clock() where m.id = p_id;
end;
$$;

-- For a call that the receiver turned away unseen: the message keeps its place, and the attempt does not count.
create or replace function earnest_private.release_message(p_id bigint)
returns void
language sql
as $$
    update outbox_messages m set attempt_token = null, locked_until = null, attempts = m.attempts - 1 where m.id = p_id;
$$;

create or replace function earnest_private.delete_messages(p_ids bigint[])
returns integer
language plpgsql
as $$
begin
    -- The messages first: that waits for whoever is settling one, whose attempt the next statements then see.
    delete from outbox_messages m where m.id = any (p_ids);
    delete from message_attempts a where a.message_id = any (p_ids);
    delete from outbox_failures f where f.message_id = any (p_ids);
    return cardinality(p_ids);
end;
$$;

-- Ids follow time, so the first message of the last 30 days ends the search, and no index on time is needed.
-- What was never claimed goes too, if it has expired or its endpoint is gone. What is not droppable stays while dead.
create or replace function earnest_private.clean_up_outbox()
returns integer
language plpgsql
as $$
declare
    v_before timestamptz := clock() - interval '720 hours';
    v_message record;
    v_ids bigint[] := array[]::bigint[];
begin
    perform drop_late_lines();
    for v_message in
        select m.id, m.created_at, is_old(m, v_before) as old from outbox_messages m order by m.id
    loop
        exit when v_message.created_at >= v_before or cardinality(v_ids) = 1000;
        if v_message.old then
            v_ids := v_ids || v_message.id;
        end if;
    end loop;
    -- Asked again under the lock: a dead message may just have been retried.
    return delete_messages(array(
        select m.id from outbox_messages m where m.id = any (v_ids) and is_old(m, v_before) for update skip locked
    ));
end;
$$;

create or replace function earnest_private.is_old(m earnest_private.outbox_messages, p_before timestamptz)
returns boolean
language sql stable
as $$
    select (coalesce(m.finished_at, m.expires_at) < p_before and (m.droppable or m.status <> 'dead'))
        or (starts_with(m.lane, 'webhook:') and m.lane not in (select webhook_lane(e.id) from webhook_endpoints e));
$$;
