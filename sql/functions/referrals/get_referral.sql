create or replace function earnest.get_referral(user_ref text)
returns earnest.referrals
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return describe_referral(coalesce(
        (referral_of((find_user(user_ref)).id)).public_id, fail('not_referred', user_ref)::uuid
    ));
end;
$$;

comment on function earnest.get_referral is 'The referral by which a user came.';
