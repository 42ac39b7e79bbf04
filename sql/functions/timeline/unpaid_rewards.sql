-- The user is locked, so how they stand now is why the reward was not paid.
create or replace function earnest_private.note_unpaid_referral_reward()
returns trigger
language plpgsql
as $$
begin
    insert into unpaid_rewards (user_id, created_at, cause_id, kind, level, currency, amount, reason)
    select
        u.id, new.created_at, new.cause_id,
        case new.cause_id when r.public_id then 'referral_bonus' else 'commission' end, new.level, new.currency,
        new.amount,
        case
            when new.amount = 0 and exists (
                select from ledger_transactions t join wallet_accounts a on a.id = t.to_account_id
                where t.public_id = new.cause_id and a.user_id = any (u.former_ids || u.id)
            ) then 'the user and the earner are one person'
            when new.amount = 0 then 'the share came to zero'
            when u.suspended_at is not null then 'the user was suspended'
            else 'the referral budget had no room'
        end
    from referrals r
    join users u on u.id = case new.level when 0 then r.referee_id else r.referrer_id end
    where r.id = new.referral_id and u.erased_at is null;
    return null;
end;
$$;

create or replace trigger noted_if_unpaid
after insert on earnest_private.referral_rewards
for each row when (new.status = 'unpaid') execute function earnest_private.note_unpaid_referral_reward();

create or replace function earnest_private.note_unpaid_streak_bonus()
returns trigger
language plpgsql
as $$
begin
    insert into unpaid_rewards (user_id, created_at, task_id, kind, currency, amount, reason)
    select
        new.user_id, clock(), t.id, 'streak_bonus', t.currency, b.amount,
        format('%s days in a row; the task''s budget had no room', new.days)
    from tasks t, bonuses_of(t) b
    where t.id = new.task_id and b.days = new.days and b.amount is not null;
    return null;
end;
$$;

-- A milestone that was imported has no budget_id.
create or replace trigger noted_if_unpaid
after insert on earnest_private.streak_milestones
for each row when (new.transaction_public_id is null and new.budget_id is not null)
execute function earnest_private.note_unpaid_streak_bonus();
