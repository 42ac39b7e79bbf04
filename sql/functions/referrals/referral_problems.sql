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
select 'wrong_referral_reward', 'transaction ' || t.public_id,
    format('it is %s and recorded as %s; its referral is %s, and its cause %s', t.state, w.status, r.status, c.state)
from earnest_private.referral_rewards w
join earnest_private.ledger_transactions t on t.public_id = w.transaction_public_id
left join earnest_private.referrals r on r.id = w.referral_id
left join earnest_private.ledger_transactions c on c.public_id = w.cause_id
where t.amount <> w.amount or (w.status = 'paid') <> (t.state in ('pending', 'posted'))
    or (w.status = 'paid' and (r.status <> 'active' or c.state <> 'posted'));
