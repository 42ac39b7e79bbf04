create or replace function earnest.referral_summary(
    user_ref text,
    out referral_code text,
    out invited bigint,
    out active bigint,
    out currency text,
    out earned numeric
)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_currency text := (current_policy()).currency;
begin
    select active_code(v_user.id), coalesce(sum(r.invited), 0), coalesce(sum(r.active), 0), v_currency, coalesce((
        select e.earned from referral_earnings e where e.user_id = v_user.id and e.currency = v_currency
    ), 0)
    into referral_code, invited, active, currency, earned
    from counted_referrals r where r.referrer_id = v_user.id;
end;
$$;

comment on function earnest.referral_summary is
    'A user''s code if they have one, how many they have referred, and what that has earned them.';
