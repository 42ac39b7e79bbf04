create or replace function earnest.activate_referral(user_ref text)
returns earnest.referrals
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_referral referrals := referral_of((find_user(user_ref)).id);
begin
    if v_referral.id is null then
        v_referral := find_referral((earnest.get_referral(user_ref)).id);
    end if;
    perform lock_holders(v_referral.referee_id, v_referral.referrer_id);
    v_referral := referral_of(v_referral.referee_id);
    if v_referral.id is null then
        -- It has just gone to another user, with a Telegram account.
        return earnest.activate_referral(user_ref);
    elsif v_referral.status <> 'pending' then
        return describe_referral(v_referral.public_id);
    end if;
    return activate(v_referral, current_policy(), last_transaction_id(), clock());
end;
$$;

comment on function earnest.activate_referral is
    'The back end''s word that a referred user has met the condition, whichever the policy names. The referral pays '
    'or is held for review. Repeating the call changes nothing.';

-- The caller holds both sides of a pending referral. p_met_at is when the referee acted: a pending period or a slow
-- worker must not make them look patient.
create or replace function earnest_private.activate(
    p_referral earnest_private.referrals,
    p_policy earnest_private.referral_policy,
    p_after_transaction_id bigint,
    p_met_at timestamptz,
    p_counts_at timestamptz default null
)
returns earnest.referrals
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_referee users;
    v_referrer users;
    v_suspicion text;
begin
    select * into v_referee from users u where u.id = p_referral.referee_id;
    select * into v_referrer from users u where u.id = p_referral.referrer_id;
    v_suspicion := case
        when coalesce(v_referee.suspended_at, v_referrer.suspended_at) is not null then 'one of the two is suspended'
        -- A Telegram account that is linked after joining may show that they were not new after all.
        when v_referrer.id = any (v_referee.former_ids) then 'the referrer and the referee are one person'
        when v_referee.former_ids <> '{}' and was_here_before(v_referee, p_referral.created_at)
            then 'the referee has been here before'
        when p_met_at < p_referral.created_at + p_policy.min_time then 'it qualified within min_time of joining'
        when coalesce(p_policy.max_per_hour, p_policy.max_per_day) is not null
            then limit_passed(v_referrer, p_policy, v_now)
    end;
    insert into referral_activations (referral_id, referrer_id, created_at, after_transaction_id, counts_at)
    values (p_referral.id, p_referral.referrer_id, v_now, p_after_transaction_id, p_counts_at);

    if v_suspicion is null then
        perform make_active(p_referral, p_policy, v_referee, v_referrer, null);
    else
        perform move_referral(p_referral, 'held', v_suspicion);
    end if;
    return row(
        p_referral.public_id, v_referrer.user_ref, v_referee.user_ref,
        case when v_suspicion is null then 'active' else 'held' end, v_suspicion, p_referral.created_at, v_now,
        case when v_suspicion is null then 3 else 2 end
    )::earnest.referrals;
end;
$$;

-- Null while the referrals of a user, with those of their former selves, are within the policy's limits.
create or replace function earnest_private.limit_passed(
    p_user earnest_private.users,
    p_policy earnest_private.referral_policy,
    p_now timestamptz
)
returns text
language plpgsql stable
as $$
declare
    v_user_id bigint;
    v_in_hour bigint := 0;
    v_in_day bigint := 0;
begin
    foreach v_user_id in array p_user.former_ids || p_user.id loop
        select v_in_hour + count(*) filter (where a.created_at > p_now - interval '1 hour'), v_in_day + count(*)
        into v_in_hour, v_in_day
        from (
            select a.created_at from referral_activations a
            where a.referrer_id = v_user_id and a.created_at > p_now - interval '24 hours'
            order by a.created_at desc
            limit greatest(p_policy.max_per_hour, p_policy.max_per_day)
        ) a;
    end loop;
    return case
        when v_in_hour >= p_policy.max_per_hour then 'the referrer is past max_per_hour'
        when v_in_day >= p_policy.max_per_day then 'the referrer is past max_per_day'
    end;
end;
$$;

create or replace function earnest_private.make_active(
    p_referral earnest_private.referrals,
    p_policy earnest_private.referral_policy,
    p_referee earnest_private.users,
    p_referrer earnest_private.users,
    p_reason text
)
returns void
language plpgsql
as $$
declare
    v_had_bonus boolean := false;
begin
    -- A review may pass a second referral of one person, but not a second bonus for joining.
    if p_referee.former_ids <> '{}' then
        perform lock_past(p_referee);
        v_had_bonus := exists (
            select from referrals r join referral_rewards w on w.cause_id = r.public_id and w.level = 0
            where r.referee_id = any (p_referee.former_ids) and w.status = 'paid'
        );
    end if;

    perform move_referral(p_referral, 'active', p_reason);
    if p_policy.referrer_amount is not null then
        perform pay_for_referral(p_referral, p_policy, p_referral.public_id, 1, p_referrer, p_policy.referrer_amount);
    end if;
    if p_policy.referee_amount is not null and not v_had_bonus then
        perform pay_for_referral(p_referral, p_policy, p_referral.public_id, 0, p_referee, p_policy.referee_amount);
    end if;
end;
$$;

-- The cause is the referral itself for a bonus, and the reward's transaction for a commission.
create or replace function earnest_private.pay_for_referral(
    p_referral earnest_private.referrals,
    p_policy earnest_private.referral_policy,
    p_cause_id uuid,
    p_level integer,
    p_user earnest_private.users,
    p_amount numeric
)
returns void
language plpgsql
as $$
declare
    v_kind transaction_kind := case
        when p_cause_id = p_referral.public_id then 'referral_bonus'::transaction_kind else 'commission' end;
    v_posting earnest.posting;
begin
    if p_amount > 0 and p_user.suspended_at is null and p_user.erased_at is null then
        if share_limits(0) then
            perform from referral_policy p where p.only_row for key share;
        end if;
        p_policy.budget_id := coalesce(
            (select p.budget_id from referral_policy p where p.only_row and p.currency = p_policy.currency),
            p_policy.budget_id
        );
        v_posting := pay_reward(
            v_kind, p_cause_id || ' ' || p_level, p_user, p_policy.currency, p_amount, null, p_policy.pending_for,
            p_policy.budget_id
        );
    end if;
    insert into referral_rewards (
        referral_id, cause_id, level, status, currency, amount, transaction_public_id, budget_id, created_at
    ) values (
        p_referral.id, p_cause_id, p_level,
        case when v_posting.id is null then 'unpaid'::referral_reward_status else 'paid' end,
        p_policy.currency, p_amount, v_posting.id, p_policy.budget_id, clock()
    );
    if v_posting.id is not null and p_level > 0 then
        insert into referral_earnings as e (user_id, currency, earned) values (p_user.id, p_policy.currency, p_amount)
        on conflict (user_id, currency) do update set earned = e.earned + excluded.earned;
    end if;

    -- A notice for each commission would flood whoever has many referees.
    if v_posting.id is not null and has_audience(p_user) then
        perform announce(
            'referral.rewarded', v_posting.id::text, p_user.id,
            reward_facts(v_posting)
                || jsonb_build_object('referral_id', p_referral.public_id, 'kind', v_kind, 'level', p_level),
            case when v_kind = 'commission' then null when p_level = 0 then 'referee_paid' else 'referrer_paid' end
        );
    end if;
end;
$$;
