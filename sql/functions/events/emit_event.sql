-- One message for each endpoint that subscribes. p_key names the occurrence among those of its type.
create or replace function earnest_private.emit_event(
    p_type text,
    p_key text,
    p_user_id bigint,
    p_data jsonb,
    p_other_user_id bigint default null
)
returns void
language plpgsql
as $$
begin
    perform enqueue(
        webhook_lane(e.id), p_type || ' ' || p_key, p_user_id,
        jsonb_build_object('type', p_type, 'timestamp', rfc3339(clock()), 'data', p_data),
        p_other_user_id => p_other_user_id
    )
    from webhook_endpoints e
    where e.disabled_reason is null and (p_type = any (e.event_types)) is not false;
end;
$$;

create or replace function earnest_private.webhook_lane(p_endpoint_id integer)
returns text
language sql immutable
as $$
    select 'webhook:' || p_endpoint_id::text;
$$;

-- False until the first endpoint is made. Every posting asks, and reading the sequence takes no query.
create or replace function earnest_private.may_have_subscribers()
returns boolean
language sql
as $$
    select pg_sequence_last_value('webhook_endpoints_id_seq') is not null;
$$;

-- Tells the state that a transaction has just reached.
create or replace function earnest_private.announce_transaction(p_id bigint)
returns void
language plpgsql
as $$
begin
    perform emit_event(
        'transaction.' || d.state, d.id::text, coalesce(a.from_user_id, a.to_user_id),
        jsonb_build_object(
            'id', d.id, 'kind', d.kind, 'state', d.state, 'from_user', d.from_user, 'to_user', d.to_user,
            'currency', d.currency, 'amount', d.amount::text, 'original_id', d.original_id, 'reason', d.reason,
            'reference', d.reference, 'memo', d.memo, 'metadata', d.metadata
        ),
        case when a.from_user_id is not null then a.to_user_id end
    )
    from described_transactions d
    cross join lateral (
        select (select f.user_id from wallet_accounts f where f.id = t.from_account_id) as from_user_id,
            (select r.user_id from wallet_accounts r where r.id = t.to_account_id) as to_user_id
        from ledger_transactions t where t.id = p_id
    ) a
    where d.serial = p_id;
end;
$$;

-- Stands in other_user_id for a Telegram account that is no user yet. No user's id is negative.
create or replace function earnest_private.stranger_id(p_telegram_id bigint)
returns bigint
language sql immutable
as $$
    select -p_telegram_id;
$$;

-- What the account said as a stranger becomes the user's, to be erased with them.
create or replace function earnest_private.adopt_events(p_user_id bigint, p_telegram_id bigint)
returns void
language sql
as $$
    update outbox_messages m set user_id = p_user_id, other_user_id = null
    where m.other_user_id = stranger_id(p_telegram_id);
$$;

-- A transfer is also the other side's news. Its undelivered events become theirs alone, unless they are erased too.
create or replace function earnest_private.redact_shared_events(p_user_id bigint)
returns void
language sql
as $$
    update outbox_messages m
    set user_id = case when m.user_id = p_user_id then m.other_user_id else m.user_id end, other_user_id = null,
        payload = jsonb_set(m.payload, '{data}', (m.payload -> 'data') || jsonb_build_object(
            case when m.user_id = p_user_id then 'from_user' else 'to_user' end, null, 'memo', null, 'metadata', null
        ))
    where (m.user_id = p_user_id or m.other_user_id = p_user_id) and m.other_user_id is not null
        and m.status in ('pending', 'dead', 'unknown') and m.payload ->> 'type' ^@ 'transaction.'
        and m.payload -> 'data' ->> case when m.user_id = p_user_id then 'to_user' else 'from_user' end is not null;
$$;
