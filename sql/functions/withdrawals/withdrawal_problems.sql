create or replace view earnest_private.withdrawal_problems (problem, subject, detail) as

select 'wrong_holds', 'currency ' || a.currency,
    format('%s is held, and its open withdrawals come to %s', coalesce(e.sum, 0), coalesce(w.sum, 0))
from earnest_private.wallet_accounts a
cross join lateral (
    select sum(e.amount) from earnest_private.ledger_entries e where e.account_id = a.id and e.balance_after is null
) e
cross join lateral (
    select sum(w.amount) from earnest_private.withdrawal_requests w
    where w.currency = a.currency and w.status in ('pending', 'approved', 'paying')
) w
where a.id < 0 and a.kind::text = 'withdrawing' and coalesce(e.sum, 0) <> coalesce(w.sum, 0)

union all
select 'wrong_withdrawal', coalesce('withdrawal ' || l.public_id, 'transaction ' || t.public_id),
    format('its %s should be %s, and the ledger has %s', coalesce(l.kind, t.kind), coalesce(l.amount, 0),
        coalesce(t.amount || ' ' || t.currency || ', ' || t.route, 'none'))
from (
    select w.public_id, w.currency, l.*
    from earnest_private.withdrawal_requests w
    cross join lateral (
        values (w.hold_id, 'withdrawal_hold', w.amount, 'user ' || w.user_id || ' to withdrawing', true),
            (w.payout_id, 'withdrawal_payout', w.amount - w.fee, 'withdrawing to paid_out', w.status = 'paid'),
            (w.fee_id, 'withdrawal_fee', w.fee, 'withdrawing to fees', w.status = 'paid' and w.fee > 0),
            (w.refund_id, 'withdrawal_refund', w.amount, 'withdrawing to user ' || w.user_id, w.status >= 'cancelled')
    ) l (transaction_id, kind, amount, route, is_due)
    where l.is_due
) l
full join (
    select
        t.public_id, t.kind::text, t.state, t.amount, f.currency,
        concat_ws(' ', f.kind, f.user_id, 'to', r.kind, r.user_id) as route
    from earnest_private.ledger_transactions t
    left join earnest_private.wallet_accounts f on f.id = t.from_account_id
    left join earnest_private.wallet_accounts r on r.id = t.to_account_id
    where starts_with(t.kind::text, 'withdrawal_')
) t on t.public_id = l.transaction_id
where ((l.kind, l.amount, l.currency, l.route) = (t.kind, t.amount, t.currency, t.route) and t.state = 'posted')
    is not true

union all
select 'wrong_withdrawal', 'withdrawal ' || w.public_id,
    format('it pays %s %s, and its amount, fee and rate come to %s', w.payout_amount, w.asset, e.exact)
from earnest_private.withdrawal_requests w
cross join lateral (select (w.amount - w.fee) * w.rate as exact) e
where w.payout_amount <> trunc(e.exact, scale(w.payout_amount))

union all
select 'lost_destination', 'withdrawal ' || w.public_id, 'its destination is missing, or is another user''s'
from earnest_private.withdrawal_requests w
left join earnest_private.payout_destinations d on d.id = w.destination_id and d.user_id = w.user_id
where w.destination_id is not null and d.id is null

union all
select 'wrong_payout', 'withdrawal ' || w.public_id,
    format('it is %s, and its payout is %s', w.status, coalesce(p.status::text, 'missing'))
from earnest_private.withdrawal_requests w
left join earnest_private.payout_transactions p on p.withdrawal_id = w.id
where case w.status
    when 'pending' then p.status is null
    when 'approved' then coalesce(p.status, 'waiting') = 'waiting'
    when 'paying' then p.status in ('sent', 'unknown')
    when 'paid' then p.status = 'paid'
    else coalesce(p.status, 'not_paid') = 'not_paid'
end is not true;
