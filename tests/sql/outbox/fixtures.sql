-- An endpoint that no worker can sign for, to test what is queued for it.
create function tests.subscribe(webhook text, event_types text[] default null)
returns void
language plpgsql
as $$
begin
    perform earnest.create_webhook(webhook, 'http://127.0.0.1/' || webhook, '\x00', event_types);
end;
$$;

create function tests.endpoint_id(webhook text)
returns integer
language sql
as $$
    select e.id from earnest_private.webhook_endpoints e where e.name = webhook;
$$;

create function tests.token(worker text)
returns uuid
language sql
as $$
    select md5(worker)::uuid;
$$;

-- As a worker of that name would, and returns the ids to report on.
create function tests.claim_webhooks(webhook text, worker text, batch_size integer default 1000)
returns bigint[]
language sql
as $$
    select array(
        select c.message_id from earnest.claim_webhooks(tests.endpoint_id(webhook), tests.token(worker), batch_size) c
        order by 1
    );
$$;

-- The same answer for each message. Returns how many were settled.
create function tests.settle_webhooks(webhook text, worker text, ids bigint[], status_code integer, error text = null)
returns integer
language sql
as $$
    select earnest.settle_webhooks(
        tests.endpoint_id(webhook), tests.token(worker), ids,
        array(select status_code from unnest(ids)), array(select error from unnest(ids))
    );
$$;

-- The endpoint gives that answer to all that is due. Returns how many messages that was.
create function tests.answer_webhooks(webhook text, status_code integer, error text default null)
returns integer
language sql
as $$
    select tests.settle_webhooks(webhook, 'any', tests.claim_webhooks(webhook, 'any'), status_code, error);
$$;

-- The endpoint fails until its messages are dead. Returns the pauses between the tries.
create function tests.exhaust_webhooks(webhook text)
returns interval[]
language plpgsql
as $$
declare
    v_pauses interval[];
    v_next timestamptz;
begin
    while tests.answer_webhooks(webhook, 500) > 0 loop
        v_next := (select min(o.next_try_at) from earnest.outbox o where o.lane = 'webhook:' || webhook);
        exit when v_next is null;
        v_pauses := v_pauses || (v_next - earnest_private.clock());
        perform tests.set_clock(v_next);
    end loop;
    return v_pauses;
end;
$$;

-- The bodies that the endpoint would get now, oldest first. It takes them.
create function tests.received(webhook text)
returns setof jsonb
language plpgsql
as $$
declare
    v_ids bigint[] := tests.claim_webhooks(webhook, 'any');
begin
    perform tests.settle_webhooks(webhook, 'any', v_ids, 200);
    return query select m.payload from earnest_private.outbox_messages m where m.id = any (v_ids) order by m.id;
end;
$$;
