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
