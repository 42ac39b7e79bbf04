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
