create or replace view earnest_private.referral_problems (problem, subject, detail) as

select 'wrong_referral', 'referral ' || r.public_id,
    format('it is %s, which its history, its activation or its referee does not bear out', r.status)
from earnest_private.referrals r
left join earnest_private.users u on u.id = r.referee_id
left join earnest_private.referral_activations a on a.referral_id = r.id
left join (
    select distinct on (h.referral_id) h.referral_id, h.status
    from earnest_private.referral_status_history h order by h.referral_id, h.id desc
) h on h.referral_id = r.id
where (
    u.is_referred and h.status = r.status
    and (r.status = 'rejected' or (r.status = 'pending') = (a.referral_id is null))
) is not true

union all
-- Walks down from everyone who has no referrer. What that never reaches is in a cycle, or hangs from one.
select 'circular_referral', 'referral ' || c.public_id, 'its chain of referrers has no end'
from (
    with recursive rooted as (
        select r.public_id, r.referee_id from earnest_private.referrals r
        where not exists (select from earnest_private.referrals above where above.referee_id = r.referrer_id)
        union
        select r.public_id, r.referee_id from rooted above
        cross join lateral (select * from earnest_private.referrals r where r.referrer_id = above.referee_id offset 0) r
    )
    select r.public_id from earnest_private.referrals r except select d.public_id from rooted d
) c

union all
select 'wrong_referral_reward', format('level %s of %s', w.level, w.cause_id),
    format('it is %s and recorded as %s; its referral is %s, and its cause %s', coalesce(t.state::text, 'not posted'),
        w.status, coalesce(r.status::text, 'gone'), coalesce(c.state || ' ' || c.kind, 'no reward'))
from earnest_private.referral_rewards w
left join earnest_private.ledger_transactions t on t.public_id = w.transaction_public_id
left join earnest_private.referrals r on r.id = w.referral_id
left join earnest_private.ledger_transactions c on c.public_id = w.cause_id
left join earnest_private.referral_rewards below on below.cause_id = w.cause_id and below.level = w.level - 1
left join earnest_private.referrals b on b.id = below.referral_id
left join earnest_private.referral_rewards first on first.cause_id = w.cause_id and first.level = 1
left join earnest_private.referrals f on f.id = first.referral_id
where (
    w.status::text = case when t.id is null then 'unpaid' when t.state in ('pending', 'posted') then 'paid'
        else 'taken_back' end
    and coalesce(t.amount, w.amount) = w.amount
    and (w.cause_id = r.public_id or earnest_private.is_earned(c.kind) and w.amount <= c.amount)
    and (w.status <> 'paid' or r.status = 'active' and (w.cause_id = r.public_id or c.state = 'posted'))
    -- A commission above the first level stands on every referral below it.
    and (w.status <> 'paid' or w.level < 2 or b.status = 'active' and f.status = 'active')
) is not true

union all
select 'wrong_referral_earnings', 'user #' || user_id,
    format('%s %s is recorded, and %s was paid', coalesce(e.earned, 0), currency, coalesce(p.paid, 0))
from earnest_private.referral_earnings e
full join (
    select r.referrer_id as user_id, w.currency, sum(w.amount) as paid
    from earnest_private.referral_rewards w
    join earnest_private.referrals r on r.id = w.referral_id
    where w.status = 'paid' and w.level > 0
    group by r.referrer_id, w.currency
) p using (user_id, currency)
where coalesce(e.earned, 0) <> coalesce(p.paid, 0)

union all
select 'wrong_referral_count', 'user #' || r.referrer_id,
    format('the counts of invited and active referees are off by %s and %s', sum(r.invited), sum(r.active))
from (
    select * from earnest_private.counted_referrals
    union all
    select r.referrer_id, -1, -(r.status = 'active')::integer from earnest_private.referrals r
) r
group by r.referrer_id
having sum(r.invited) <> 0 or sum(r.active) <> 0

-- The pool is smaller than the budget by what was paid before there was one.
union all
select 'wrong_pool', 'referral policy', format('its budget is %s, and its pool has a size of %s', y.budget, p.size)
from earnest_private.referral_policy y
left join earnest_private.pools p on p.id = y.budget_id
where y.budget is not null and (p.size <= y.budget) is not true;
