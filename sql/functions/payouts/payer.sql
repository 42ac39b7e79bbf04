create or replace function earnest.set_payer(webhook text)
returns earnest.payout_providers
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_endpoint webhook_endpoints := lock_webhook(webhook);
    v_open uuid;
begin
    update payout_providers p set endpoint_id = v_endpoint.id
    where p.provider = 'webhook' and p.endpoint_id is distinct from v_endpoint.id;
    if found then
        -- Another payer would not know that id, and would pay it again.
        select w.public_id into v_open from withdrawal_requests w where w.status = 'paying' and w.provider = 'webhook';
        perform fail('payer_in_use', format('has yet to settle the withdrawal %s', v_open)) where found;
    end if;
    return (select p from earnest.payout_providers p where p.provider = 'webhook');
end;
$$;

comment on function earnest.set_payer is
    'Makes a webhook endpoint the app''s own payer, which gets the payouts of the provider "webhook".';

-- Null if there is none.
create or replace function earnest_private.payer()
returns earnest_private.webhook_endpoints
language plpgsql stable
as $$
begin
    return (select e from payout_providers p join webhook_endpoints e on e.id = p.endpoint_id);
end;
$$;

-- For an endpoint that is about to be deleted.
create or replace function earnest_private.dismiss_payer(p_endpoint_id integer)
returns void
language plpgsql
as $$
begin
    update payout_providers p set endpoint_id = null where p.endpoint_id = p_endpoint_id;
    if found and exists (
        select from withdrawal_policies p where p.provider = 'webhook'
        union all
        select from withdrawal_requests w where w.status in ('pending', 'approved', 'paying') and w.provider = 'webhook'
    ) then
        perform fail('payer_in_use', 'is the provider of a policy or of an open withdrawal');
    end if;
end;
$$;

create or replace function earnest.payer_secrets(out sealed_secrets text[])
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    sealed_secrets := signing_secrets(payer(), clock());
end;
$$;

comment on function earnest.payer_secrets is 'For the API: what the payer''s callback may be signed with.';
