create or replace function earnest.approve_referral(id uuid, reason text default null, version integer default null)
returns earnest.referrals
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_reason text := checked_optional_name('reason', reason);
    v_referral referrals := find_referral(id);
begin
    perform lock_holders(v_referral.referee_id, v_referral.referrer_id);
    v_referral := find_referral(id);
    -- It may just have gone to another user, with a Telegram account.
    perform lock_holders(v_referral.referee_id);
    perform require_referral_version(id, version);
    if v_referral.status = 'held' then
        perform audit_case('referral', id, v_referral.referee_id, 'held', 'active');
        perform fail('user_suspended', u.user_ref) from users u
        where u.id in (v_referral.referee_id, v_referral.referrer_id) and u.suspended_at is not null
            and u.erased_at is null;
        perform make_active(v_referral, current_policy(), referee, referrer, v_reason)
        from users referee, users referrer
        where referee.id = v_referral.referee_id and referrer.id = v_referral.referrer_id;
    elsif v_referral.status <> 'active' then
        perform fail('not_in_review', 'referral', id::text, v_referral.status::text);
    end if;
    return describe_referral(id);
end;
$$;

comment on function earnest.approve_referral is
    'Activates a referral that is held. It pays the bonuses, and the worker the commissions that have waited. '
    'Repeating the call changes nothing. Given a version, it refuses a referral that has moved on from it.';
