create or replace view earnest.clawbacks as
select
    t.id, t.to_user as user_ref, t.kind, t.currency, t.amount, t.state = 'voided' as was_pending, c.reason, c.actor,
    c.created_at
from earnest_private.clawbacks c
join earnest_private.described_transactions t on t.serial = c.transaction_id;

comment on view earnest.clawbacks is 'Every reward that was taken back, and why. id is the reward''s transaction.';

create or replace function earnest.claw_back(id uuid, reason text default null)
returns earnest.clawbacks
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_reward ledger_transactions := find_transaction(id);
begin
    if not is_reward(v_reward.kind) then
        perform fail('not_a_reward', id::text, v_reward.kind::text);
    end if;
    if take_back(id, checked_optional_name('reason', reason)) then
        perform audit_case(
            'reward', t.public_id, c.user_id, case t.state when 'voided' then 'pending' else 'posted' end, 'taken_back'
        )
        from clawbacks c, find_transaction(v_reward.public_id) t where c.transaction_id = v_reward.id;
    end if;
    return (select c from earnest.clawbacks c where c.id = v_reward.public_id);
end;
$$;

comment on function earnest.claw_back is
    'Takes back what a task, a streak, a referral or a box paid, with the commissions and streak bonuses that rest '
    'on it. It voids a reward that is pending, and may leave the user of a posted one in debt. Repeating the call '
    'changes nothing.';

-- False, having done nothing, if it has been taken back before.
create or replace function earnest_private.take_back(p_public_id uuid, p_reason text)
returns boolean
language plpgsql
as $$
declare
    v_reward ledger_transactions := find_transaction(p_public_id);
    v_user_id bigint := (select a.user_id from wallet_accounts a where a.id = v_reward.to_account_id);
begin
    perform lock_with_referrers(v_user_id);
    if undo_rewards(array[p_public_id], p_reason) = 0 then
        return false;
    end if;

    perform undo_rewards(array_agg(r.transaction_public_id), 'its reward was taken back')
    -- The offset keeps a plan made on a few rewards from reading all that were paid, by the index of statuses.
    from (select * from referral_rewards r where r.cause_id = p_public_id offset 0) r where r.status = 'paid';
    if v_reward.kind = 'task_reward' then
        perform take_back_milestones((find_task(v_reward.reason)).id, v_user_id);
    end if;
    return true;
end;
$$;

create or replace function earnest_private.is_taken_back(p_public_id uuid)
returns boolean
language plpgsql stable
as $$
begin
    return exists (
        select from ledger_transactions t where t.public_id = p_public_id and t.state in ('voided', 'reversed')
    );
end;
$$;

-- How many of them had not been taken back before. Each total is updated once, since every version of a row that a
-- transaction leaves slows its next update.
create or replace function earnest_private.undo_rewards(p_public_ids uuid[], p_reason text)
returns integer
language plpgsql
as $$
declare
    v_undone uuid[] := array(select id from unnest(p_public_ids) id where undo_reward(id, p_reason));
begin
    with taken as (
        update referral_rewards w set status = 'taken_back' where w.transaction_public_id = any (v_undone)
        returning (select r.referrer_id from referrals r where r.id = w.referral_id), w.level, w.currency, w.amount
    )
    update referral_earnings e set earned = e.earned - t.amount
    from (select referrer_id, currency, sum(amount) as amount from taken where level > 0 group by 1, 2) t
    where e.user_id = t.referrer_id and e.currency = t.currency;
    return cardinality(v_undone);
end;
$$;

create or replace function earnest_private.undo_reward(p_public_id uuid, p_reason text)
returns boolean
language plpgsql
as $$
declare
    v_reward ledger_transactions := lock_transaction(p_public_id);
    v_user_id bigint := (select a.user_id from wallet_accounts a where a.id = v_reward.to_account_id);
begin
    if v_reward.state = 'pending' then
        perform settle_pending(v_reward, 'voided');
    elsif v_reward.state = 'posted' then
        perform undo('reversal', 'clawback', p_public_id::text, v_reward, null, true, null, null, null, null);
    else
        return false;
    end if;

    insert into clawbacks (transaction_id, user_id, reason, actor, created_at)
    values (v_reward.id, v_user_id, p_reason, actor(), clock());

    -- Commissions go as they came, without a notice: one rejection may take back thousands.
    perform announce('reward.taken_back', p_public_id::text, v_user_id, jsonb_build_object(
        'user_ref', c.user_ref, 'transaction_id', c.id, 'kind', c.kind, 'currency', c.currency,
        'amount', c.amount::text, 'reason', c.reason
    ), case when v_reward.kind <> 'commission' then 'reward_taken_back' end)
    from earnest.clawbacks c where c.id = p_public_id;
    return true;
end;
$$;

-- The caller holds the user. A reward has caused no commission while it is pending, so nobody else is reached.
create or replace function earnest_private.take_back_pending_rewards(p_user_id bigint, p_reason text)
returns integer
language sql
as $$
    select undo_rewards(array_agg(t.public_id), p_reason)
    from wallet_accounts a
    join pending_postings p on p.account_id = a.id
    join ledger_transactions t on t.id = p.transaction_id
    where a.user_id = p_user_id and is_reward(t.kind);
$$;
