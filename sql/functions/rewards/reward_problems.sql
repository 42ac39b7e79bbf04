-- What each domain says that it paid, and from which pools.
create or replace view earnest_private.recorded_rewards (kind, transaction_public_id, user_id, budget_id, stock_id) as
select 'task_reward', c.transaction_public_id, c.user_id, c.budget_id, c.stock_id
from earnest_private.task_completions c
union all
select 'streak_bonus', m.transaction_public_id, m.user_id, m.budget_id, null
from earnest_private.streak_milestones m
union all
select 'box_prize', c.transaction_public_id, c.user_id, b.budget_id, p.stock_id
from earnest_private.mystery_box_claims c
left join earnest_private.mystery_boxes b on b.id = c.box_id
left join earnest_private.mystery_box_prizes p on (p.box_id, p.place) = (c.box_id, c.place)
union all
select 'leaderboard_prize', p.transaction_public_id, p.user_id, null, null from earnest_private.leaderboard_prizes p
union all
select case when w.cause_id = r.public_id then 'referral_bonus' else 'commission' end, w.transaction_public_id,
    case when w.level = 0 then r.referee_id else r.referrer_id end, w.budget_id, null
from earnest_private.referral_rewards w
left join earnest_private.referrals r on r.id = w.referral_id;

create or replace view earnest_private.reward_problems (problem, subject, detail) as

select 'missing_reward', 'transaction ' || r.transaction_public_id,
    format('a %s is recorded, but the ledger has none for that user', r.kind)
from earnest_private.recorded_rewards r
left join earnest_private.ledger_transactions t on t.public_id = r.transaction_public_id
left join earnest_private.wallet_accounts w on w.id = t.to_account_id
where r.transaction_public_id is not null and (t.kind::text = r.kind and w.user_id = r.user_id) is not true

union all
select 'unearned_reward', 'transaction ' || t.public_id, format('%s records account for it', count(r.kind))
from earnest_private.ledger_transactions t
left join earnest_private.recorded_rewards r on r.transaction_public_id = t.public_id
where earnest_private.is_reward(t.kind)
group by t.public_id
having count(r.kind) <> 1

union all
select 'wrong_pool', 'pool ' || p.id,
    format('of a budget or stock of %s, %s was used and %s is left', p.size, coalesce(u.used, 0), s.remaining)
from earnest_private.pools p
left join (
    select s.pool_id, sum(s.remaining) as remaining, min(s.remaining) as least
    from earnest_private.pool_shards s group by s.pool_id
) s on s.pool_id = p.id
left join (
    select d.pool_id, sum(d.amount) as used
    from earnest_private.recorded_rewards r
    left join earnest_private.ledger_transactions t on t.public_id = r.transaction_public_id
    cross join lateral (values (r.budget_id, t.amount::numeric), (r.stock_id, 1)) d (pool_id, amount)
    group by d.pool_id
) u on u.pool_id = p.id
where (coalesce(u.used, 0) + s.remaining = p.size and s.least >= 0) is not true

union all
select 'wrong_clawback', 'transaction ' || t.public_id,
    format('it is %s, and %s clawback is recorded', t.state, case when c.transaction_id is null then 'no' else 'a' end)
from earnest_private.ledger_transactions t
left join earnest_private.clawbacks c on c.transaction_id = t.id
where earnest_private.is_reward(t.kind) and (t.state in ('voided', 'reversed')) <> (c.transaction_id is not null);
