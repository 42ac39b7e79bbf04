create or replace function earnest.update_webhook(
    webhook text,
    url text default null,
    event_types text[] default null,
    enabled boolean default null
)
returns earnest.webhooks
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_endpoint webhook_endpoints := lock_webhook(webhook);
    v_url text := checked_url(coalesce(url, v_endpoint.url));
    v_types text[] := checked_event_types(coalesce(event_types, v_endpoint.event_types));
begin
    update webhook_endpoints e
    set url = v_url, event_types = v_types,
        disabled_reason = case enabled when true then null when false then 'disabled by hand' else e.disabled_reason end
    where e.id = v_endpoint.id;
    return (select w from earnest.webhooks w where w.webhook = v_endpoint.name);
end;
$$;

comment on function earnest.update_webhook is
    'Changes what the call names; an empty event_types means all. A disabled endpoint keeps what is queued for it, '
    'and gets no new events.';
