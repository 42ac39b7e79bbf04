create or replace function earnest.get_referral_policy()
returns earnest.referral_policy
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return (select p from earnest.referral_policy p);
end;
$$;

comment on function earnest.get_referral_policy is 'What referrals pay, and when.';
