-- Reminders and broadcasts share these.

-- Users with a Telegram id.
create function tests.add_listeners(p_user_refs text[], p_timezone text default null)
returns void
language plpgsql
as $$
begin
    perform earnest.upsert_user(r, p_timezone, abs(hashtext(r)::bigint) + 1) from unnest(p_user_refs) r;
end;
$$;

-- Runs both steps until they have nothing left, at that time if one is given.
create function tests.queue_unasked(p_at timestamptz default null)
returns void
language plpgsql
as $$
begin
    perform tests.set_clock(p_at) where p_at is not null;
    while earnest.run_step('reminders') + earnest.run_step('broadcasts') > 0 loop
    end loop;
end;
$$;

-- Plays the worker until nothing is due or it has made p_calls, and lets the clock run while it has to wait. Telegram
-- answers each call with p_status. Returns "user: text" for each.
create function tests.send_unasked(p_at timestamptz default null, p_calls integer default null, p_status integer = 200)
returns text[]
language plpgsql
as $$
declare
    v_token uuid := gen_random_uuid();
    v_call record;
    v_sent text[] := '{}';
begin
    perform tests.queue_unasked(p_at);
    while (cardinality(v_sent) >= p_calls) is not true loop
        v_call := earnest.claim_telegram_call(1, v_token);
        exit when v_call.wait_seconds is null;
        if v_call.message_id is not null then
            perform earnest.settle_telegram_call(1, v_token, v_call.message_id, p_status, 'HTTP ' || p_status);
            v_sent := v_sent || (
                select u.user_ref || ': ' || (v_call.parameters ->> 'text') from earnest.users u
                where u.telegram_id = (v_call.parameters ->> 'chat_id')::bigint
            );
        end if;
        perform tests.queue_unasked(earnest_private.clock() + v_call.wait_seconds * interval '1 second');
    end loop;
    return v_sent;
end;
$$;

create function tests.next_reminders(p_user_ref text)
returns timestamptz[]
language sql
as $$
    select array(
        select d.scheduled_for from earnest.reminder_deliveries d
        where d.user_ref = p_user_ref and d.status = 'waiting' order by 1
    );
$$;

create function tests.broadcast_progress(p_broadcast text)
returns text
language sql
as $$
    select b.state || ' ' || b.recipients || ':' || concat(
        ' waiting ' || nullif(b.waiting, 0), ' delivered ' || nullif(b.delivered, 0),
        ' dropped ' || nullif(b.dropped, 0), ' dead ' || nullif(b.dead, 0), ' unknown ' || nullif(b.unknown, 0)
    )
    from earnest.get_broadcast(p_broadcast) b;
$$;
