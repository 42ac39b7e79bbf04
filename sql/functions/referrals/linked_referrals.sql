-- What becomes of referrals when two users turn out to be one person. The caller holds all who share their pasts.

-- One side may have referred the other, or each may have been referred. The first of those referrals stands. One that
-- has not paid yet is held when it qualifies.
create or replace function earnest_private.reject_doubled_referrals(p_theirs bigint[], p_ours bigint[])
returns void
language plpgsql
as $$
begin
    perform earnest.reject_referral(r.public_id, 'the referrer and the referee are one person')
    from referrals r
    where r.referee_id = any (p_theirs || p_ours) and r.status = 'active'
        and r.referrer_id = any (case when r.referee_id = any (p_ours) then p_theirs else p_ours end);

    perform earnest.reject_referral(r.public_id, 'the referee had been referred before')
    from (
        select r.public_id, r.referee_id = any (p_ours) as is_ours,
            first_value(r.referee_id = any (p_ours)) over (order by r.id + 0) as first_is_ours
        from referrals r where r.referee_id = any (p_theirs || p_ours) and r.status = 'active'
    ) r
    where r.is_ours <> r.first_is_ours;
end;
$$;

-- A referral goes with the account, if its new user could have entered the code when the old one did. One that has paid
-- stays in the name of its bonus. Either way both users are is_referred, and referral_behind() finds it for both.
create or replace function earnest_private.carry_referral(p_from_id bigint, p_to_id bigint)
returns void
language plpgsql
as $$
declare
    v_referral referrals := referral_behind(p_from_id);
    v_to users := (select u from users u where u.id = p_to_id);
begin
    if v_referral.id is null or v_referral.status = 'rejected' or (referral_of(p_to_id)).id is not null
        or v_to.joined_at + (current_policy()).new_for < v_referral.created_at
        or was_here_before(v_to, v_referral.created_at, p_carried_id => v_referral.id) then
        return;
    end if;

    perform require_no_cycle(v_to, v_referral.referrer_id);
    update referrals r set referee_id = p_to_id where r.id = v_referral.id and r.status <> 'active';
    update users u set is_referred = true where u.id = p_to_id;
    insert into follow_ups (queue, user_id, available_at) values ('referrals', p_to_id, clock());
exception when sqlstate 'EA000' then
    -- A cycle refuses the referral, and not the link.
    null;
end;
$$;

-- The referral that a referred user's rewards count for: their own or, failing one that stands, that of a user who
-- shares their past.
create or replace function earnest_private.referral_behind(p_user_id bigint)
returns earnest_private.referrals
language plpgsql stable
as $$
declare
    v_referral referrals := referral_of(p_user_id);
begin
    if v_referral.status <> 'rejected' then
        return v_referral;
    end if;
    select r.* into v_referral from referrals r where r.referee_id = any (past_of(p_user_id))
    order by r.status = 'rejected', r.id limit 1;
    return v_referral;
end;
$$;
