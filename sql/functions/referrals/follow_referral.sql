create or replace function earnest_private.follow_up_referrals()
returns integer
language sql
as $$
    select follow_up('referrals');
$$;

-- What follows when a referred user has joined or has earned a reward: activation, then commissions.
-- Returns when to try again, or null once it is done.
create or replace function earnest_private.follow_referral(p_news earnest_private.follow_ups)
returns timestamptz
language plpgsql
as $$
declare
    v_policy referral_policy := current_policy();
    v_referral referrals := referral_behind(p_news.user_id);
    v_reward ledger_transactions := (select t from ledger_transactions t where t.public_id = p_news.subject);
    v_met_by bigint;
    v_currency currencies;
begin
    if v_reward.state = 'pending' then
        return coalesce(next_posting_at(v_reward.to_account_id, v_reward.id, v_reward.id), shortly());
    end if;

    if v_referral.status = 'pending' and condition_met_by(v_referral, v_policy) is not null then
        if not try_lock_holders(v_referral.referee_id, v_referral.referrer_id) then
            return shortly();
        end if;
        -- Asked again under the locks: the reward may just have been taken back, or the referral rejected or moved.
        v_referral := referral_of(v_referral.referee_id);
        if v_referral.id is null then
            return shortly();
        end if;
        v_met_by := condition_met_by(v_referral, v_policy);
        perform activate(
            v_referral, v_policy, v_met_by, coalesce(t.created_at, v_referral.created_at),
            coalesce(t.posted_at, v_referral.created_at)
        )
        from (select) one_row
        left join ledger_transactions t on t.id = v_met_by and v_met_by > v_referral.after_transaction_id
        where v_referral.status = 'pending' and v_met_by is not null;
    end if;

    if v_reward.state is distinct from 'posted' or v_policy.commission_percents is null then
        return null;
    end if;
    v_currency := find_currency(v_policy.currency);
    if v_reward.currency_id <> v_currency.id then
        return null;
    elsif v_referral.status = 'pending' and v_met_by is null then
        -- An earlier reward may meet the condition once it is posted, and this one would then bear commissions.
        return next_posting_at(v_reward.to_account_id, 0, v_reward.id);
    end if;
    return pay_commissions(p_news.user_id, p_news.subject, v_policy, v_currency.decimals);
end;
$$;

-- When to look again for the account's pending rewards among those transactions. Null if there is none. A posting
-- that was set aside has no time of its own.
create or replace function earnest_private.next_posting_at(p_account_id integer, p_from_id bigint, p_to_id bigint)
returns timestamptz
language sql
as $$
    select min(greatest(shortly(), coalesce(p.available_at, clock() + '1 minute'::interval)))
    from pending_postings p
    join ledger_transactions t on t.id = p.transaction_id
    where p.account_id = p_account_id and p.transaction_id between p_from_id and p_to_id and is_earned(t.kind);
$$;

-- The transaction after which the referee had met the policy's condition. Null until they have. Only a reward that is
-- posted counts, so a pending period also holds back the referral.
create or replace function earnest_private.condition_met_by(
    p_referral earnest_private.referrals,
    p_policy earnest_private.referral_policy
)
returns bigint
language plpgsql stable
as $$
declare
    v_id bigint;
begin
    if p_policy.activates_on = 'joining' then
        return p_referral.after_transaction_id;
    elsif p_policy.activates_on = 'task' then
        select min(f.id) into v_id
        from tasks k
        cross join unnest(past_of(p_referral.referee_id)) u (id)
        cross join lateral (
            select t.id from task_completions c
            join ledger_transactions t on t.public_id = c.transaction_public_id
            where c.task_id = k.id and c.user_id = u.id and t.state = 'posted'
            order by c.period, c.turn limit 1
        ) f
        where k.id = coalesce(p_policy.task_id, k.id);
    elsif p_policy.activates_on = 'earnings' then
        select min(s.id) into v_id
        from (
            select t.id, sum(t.amount) over (order by t.id) as earned
            from unnest(past_of(p_referral.referee_id)) u (id)
            cross join earned_rewards(u.id, p_policy.currency) r (id)
            cross join lateral (select * from ledger_transactions t where t.public_id = r.id offset 0) t
            where t.state = 'posted'
        ) s
        where s.earned >= p_policy.min_earned;
    end if;
    return case when v_id is not null then greatest(v_id, p_referral.after_transaction_id) end;
end;
$$;

-- The transactions that is_earned(), by their records. Until min_earned is met they are few, however long the ledger.
create or replace function earnest_private.earned_rewards(p_user_id bigint, p_currency text)
returns setof uuid
language sql stable
as $$
    select r.transaction_public_id
    from tasks k
    cross join lateral (
        select c.transaction_public_id from task_completions c where c.task_id = k.id and c.user_id = p_user_id
        union all
        select m.transaction_public_id from streak_milestones m where m.task_id = k.id and m.user_id = p_user_id
        offset 0
    ) r
    where k.currency = p_currency
    union all
    select r.transaction_public_id
    from mystery_boxes b
    cross join lateral (
        select c.transaction_public_id from mystery_box_claims c where c.box_id = b.id and c.user_id = p_user_id
        offset 0
    ) r
    where b.currency = p_currency;
$$;

-- The referrers' locks come before the look at the reward and the referrals: a clawback and a rejection take them too.
create or replace function earnest_private.pay_commissions(
    p_earner_id bigint,
    p_reward_id uuid,
    p_policy earnest_private.referral_policy,
    p_decimals integer
)
returns timestamptz
language plpgsql
as $$
declare
    v_referrers bigint[] := referrers_of(p_earner_id, cardinality(p_policy.commission_percents));
    v_reward ledger_transactions;
    v_referral referrals;
begin
    if not try_lock_holders(variadic v_referrers) then
        return shortly();
    end if;
    v_reward := find_transaction(p_reward_id);
    v_referral := referral_behind(p_earner_id);
    if v_referral.referrer_id <> v_referrers[1] then
        return shortly();
    end if;
    perform from referral_activations a
    where a.referral_id = v_referral.id and v_reward.state = 'posted' and v_reward.id > a.after_transaction_id
        and (v_reward.created_at >= a.created_at + p_policy.commission_for) is not true;
    if not found then
        return null;
    elsif v_referral.status = 'held' then
        return 'infinity'::timestamptz;
    end if;

    for v_level in 1..cardinality(v_referrers) loop
        if v_level > 1 then
            v_referral := referral_of(v_referral.referrer_id);
        end if;
        exit when v_referral.status <> 'active';
        perform pay_for_referral(v_referral, p_policy, p_reward_id, v_level, u, case
            when p_earner_id = any (u.former_ids || u.id) then 0
            else trunc(v_reward.amount * p_policy.commission_percents[v_level] * 0.01, p_decimals)
        end)
        from users u where u.id = v_referral.referrer_id;
    end loop;
    return null;
end;
$$;
