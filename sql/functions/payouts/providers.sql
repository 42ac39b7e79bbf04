create or replace view earnest.payout_providers as
select
    p.provider,
    (select e.name from earnest_private.webhook_endpoints e where e.id = p.endpoint_id) as webhook,
    p.paused_reason
from earnest_private.payout_providers p;

comment on view earnest.payout_providers is 'The three ways to pay out. One with a paused_reason sends nothing.';

create or replace function earnest_private.checked_provider(p_provider text)
returns text
language sql
as $$
    select checked_choice('provider', p_provider, 'manual', 'crypto_pay', 'webhook');
$$;

create or replace function earnest_private.pause_provider(p_provider text, p_reason text)
returns void
language plpgsql
as $$
begin
    update payout_providers p set paused_reason = left(p_reason, 255)
    where p.provider = p_provider and p.paused_reason is null;
    if found then
        perform emit_event('payouts.paused', gen_random_uuid()::text, null, jsonb_build_object(
            'provider', p_provider, 'reason', left(p_reason, 255)
        ));
    end if;
end;
$$;
