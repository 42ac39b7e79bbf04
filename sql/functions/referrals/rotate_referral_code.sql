create or replace function earnest.rotate_referral_code(user_ref text, out referral_code text)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := lock_user(user_ref);
begin
    update referral_codes c set retired_at = clock() where c.user_id = v_user.id and c.retired_at is null;
    referral_code := ensure_code(v_user.id);
end;
$$;

comment on function earnest.rotate_referral_code is
    'Gives the user a new code. The old one stops working, and the referrals that it made stay.';
