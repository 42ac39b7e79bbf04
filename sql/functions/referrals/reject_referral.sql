create or replace function earnest.reject_referral(id uuid, reason text default null, version integer default null)
returns earnest.referrals
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_reason text := checked_optional_name('reason', reason);
    v_referral referrals := find_referral(id);
begin
    perform lock_with_referrers(v_referral.referee_id);
    v_referral := find_referral(id);
    perform require_referral_version(id, version);
    if v_referral.status <> 'rejected' then
        perform audit_case('referral', id, v_referral.referee_id, v_referral.status::text, 'rejected');
        perform move_referral(v_referral, 'rejected', v_reason);
        -- What it paid its own two sides, and the commissions that passed through it to those above.
        perform undo_rewards(array_agg(above.transaction_public_id), 'the referral was rejected')
        from referral_rewards own
        cross join lateral (select * from referral_rewards w where w.cause_id = own.cause_id offset 0) above
        where own.referral_id = v_referral.id and above.status = 'paid'
            and (above.level = own.level or (above.level > own.level and own.level > 0));
    end if;
    return describe_referral(id);
end;
$$;

comment on function earnest.reject_referral is
    'Ends a referral for good, in whichever status, and takes back every bonus and commission that it paid. That may '
    'leave users in debt. Repeating the call changes nothing. Given a version, it refuses a referral that has moved '
    'on from it.';
