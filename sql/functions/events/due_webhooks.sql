create or replace function earnest.due_webhooks()
returns table (endpoint_id integer, url text, sealed_secrets text[])
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_now timestamptz := clock();
begin
    return query
    select e.id, e.url, signing_secrets(e, v_now)
    from webhook_endpoints e
    where e.disabled_reason is null and not (current_settings()).hold_effects
        and (select true from due_messages(webhook_lane(e.id), v_now) m order by m.available_at limit 1);
end;
$$;

comment on function earnest.due_webhooks is 'For the worker: the endpoints that have something to receive.';
