create or replace function earnest.resume_payouts(provider text)
returns earnest.payout_providers
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_provider text := checked_provider(provider);
begin
    update payout_providers p set paused_reason = null where p.provider = v_provider;
    return (select p from earnest.payout_providers p where p.provider = v_provider);
end;
$$;

comment on function earnest.resume_payouts is
    'Lets a provider send again, after it ran out of funds or refused its credentials.';
