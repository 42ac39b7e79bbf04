create or replace function earnest.get_referral(user_ref text)
returns earnest.referrals
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
begin
    return describe_referral(coalesce(
        (referral_of(v_user.id)).public_id,
        case when v_user.is_referred then (referral_behind(v_user.id)).public_id end,
        fail('not_referred', user_ref)::uuid
    ));
end;
$$;

comment on function earnest.get_referral is 'The referral by which a user came.';
