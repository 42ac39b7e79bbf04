create or replace view earnest.webhooks as
select e.name as webhook, e.url, e.event_types, e.disabled_reason is null as enabled, e.disabled_reason, e.created_at
from earnest_private.webhook_endpoints e;

comment on view earnest.webhooks is 'Every endpoint. With no event_types, it gets every event.';

create or replace function earnest_private.lock_webhook(p_name text)
returns earnest_private.webhook_endpoints
language plpgsql
as $$
declare
    v_endpoint webhook_endpoints;
begin
    select * into v_endpoint from webhook_endpoints e where e.name = p_name for update;
    if not found then
        perform refuse_unknown('unknown_webhook', 'webhook', p_name);
    end if;
    return v_endpoint;
end;
$$;

-- The current one first.
create or replace function earnest_private.signing_secrets(e earnest_private.webhook_endpoints, p_now timestamptz)
returns text[]
language sql immutable
as $$
    select array_remove(array[
        sealed('webhook ' || e.name, e.secret_encrypted),
        sealed('webhook ' || e.name, case when e.old_secret_until > p_now then e.old_secret_encrypted end)
    ], null);
$$;

-- A URL is shown to readers, so it may hold no password. The message leaves it out, in case it did.
create or replace function earnest_private.checked_url(p_url text)
returns text
language sql
as $$
    select case
        when length(p_url) <= 2000 and p_url collate "C" ~* '^https?://[^/?#@\s[:cntrl:]]+([/?][^#\s[:cntrl:]]*)?$'
            then p_url
        else fail('invalid_url')
    end;
$$;

-- No types and null both mean all, which is stored as null.
create or replace function earnest_private.checked_event_types(p_types text[])
returns text[]
language sql
as $$
    select array_agg(
        distinct checked_choice('an event type', t, variadic array(select e.type from earnest.event_types e))
    )
    from unnest(p_types) t;
$$;

create or replace function earnest_private.checked_secret(p_secret_encrypted bytea)
returns bytea
language sql
as $$
    select coalesce(p_secret_encrypted, fail('missing_argument', 'secret_encrypted')::bytea);
$$;
