create or replace function earnest.create_webhook(
    webhook text,
    url text,
    secret_encrypted bytea,
    event_types text[] default null,
    out sealed_secret text
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    insert into webhook_endpoints (name, url, event_types, secret_encrypted, created_at)
    values (
        checked_name('webhook', webhook), checked_url(url), checked_event_types(event_types),
        checked_secret(secret_encrypted), clock()
    )
    on conflict on constraint uq_webhook_endpoints_name do nothing;
    if not found then
        perform fail('webhook_exists', webhook);
    end if;
    sealed_secret := sealed('webhook ' || webhook, secret_encrypted);
end;
$$;

comment on function earnest.create_webhook is
    'Subscribes a URL to those event types, or to all, and returns its signing secret. Making the secret takes the '
    'encryption key, so use the API or "earnest webhooks create".';
