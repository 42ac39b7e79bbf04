create or replace function earnest.rotate_webhook_secret(
    webhook text,
    secret_encrypted bytea,
    overlap_hours integer default 24,
    out sealed_secret text
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_endpoint webhook_endpoints := lock_webhook(webhook);
    v_secret bytea := checked_secret(secret_encrypted);
    v_hours integer := checked_range('overlap_hours', coalesce(overlap_hours, 24), 0, 720);
begin
    update webhook_endpoints e
    set secret_encrypted = v_secret, old_secret_encrypted = e.secret_encrypted,
        old_secret_until = clock() + make_interval(hours => v_hours)
    where e.id = v_endpoint.id;
    sealed_secret := sealed('webhook ' || webhook, v_secret);
end;
$$;

comment on function earnest.rotate_webhook_secret is
    'Gives an endpoint a new signing secret, and returns it. For overlap_hours, deliveries also carry a signature by '
    'the one before. Use the API or "earnest webhooks rotate".';
