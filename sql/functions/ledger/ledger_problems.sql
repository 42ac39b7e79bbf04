create or replace view earnest_private.wrong_running_balances as
select e.transaction_id, e.id, e.account_id, e.running
from (
    select e.*, case
        when e.account_id > 0 then sum(e.amount) over (partition by e.account_id order by e.created_at, e.id)
    end as running
    from earnest_private.ledger_entries e
    where e.account_id > 0 or e.balance_after is not null
) e
where e.balance_after is distinct from e.running;

-- Each branch recomputes one invariant from the rows themselves, and trusts nothing that post() wrote beside them.
create or replace view earnest_private.ledger_problems (problem, subject, detail) as

select 'entries_mismatch', 'transaction ' || t.public_id,
    format('it is %s for %s, with %s entries that sum to %s',
        t.state, t.amount, coalesce(e.count, 0), coalesce(e.sum, 0))
from earnest_private.ledger_transactions t
left join (
    select
        e.transaction_id, count(*), sum(e.amount), max(e.amount) as credit,
        min(e.account_id) filter (where e.amount < 0) as from_account_id,
        min(e.account_id) filter (where e.amount > 0) as to_account_id,
        min(e.created_at) as first_at, max(e.created_at) as last_at
    from earnest_private.ledger_entries e
    group by e.transaction_id
) e on e.transaction_id = t.id
where case
    when t.state in ('pending', 'voided') then e.count is not null or t.posted_at is not null
    else not coalesce(
        e.count = 2 and e.sum = 0 and e.credit = t.amount and e.first_at = t.posted_at and e.last_at = t.posted_at
        and e.from_account_id = t.from_account_id and e.to_account_id = t.to_account_id, false)
end

union all
select 'orphan_entry', 'entry ' || e.id, format('its transaction %s does not exist', e.transaction_id)
from earnest_private.ledger_entries e
where not exists (select from earnest_private.ledger_transactions t where t.id = e.transaction_id)

union all
select 'wrong_currency', 'transaction ' || t.public_id,
    'its currency or an account is missing, an account is in another currency, or the amount is too precise'
from earnest_private.ledger_transactions t
left join earnest_private.currencies c on c.id = t.currency_id
left join earnest_private.wallet_accounts f on f.id = t.from_account_id
left join earnest_private.wallet_accounts r on r.id = t.to_account_id
where (
    (f.currency_id, f.currency, f.decimals) = (c.id, c.code, c.decimals)
    and (r.currency_id, r.currency, r.decimals) = (c.id, c.code, c.decimals) and min_scale(t.amount) <= c.decimals
) is not true

union all
select 'wrong_running_balance', 'account ' || e.account_id,
    format('%s entries in %s, from entry %s on, do not carry their running sum; rebuild_snapshots() mends it',
        count(*), a.currency, min(e.id))
from earnest_private.wrong_running_balances e
left join earnest_private.wallet_accounts a on a.id = e.account_id
group by e.account_id, a.currency

union all
select 'overdraft', 'transaction ' || t.public_id, format('it left account %s at %s', e.account_id, e.balance_after)
from earnest_private.ledger_entries e
join earnest_private.ledger_transactions t on t.id = e.transaction_id
where e.amount < 0 and e.balance_after < 0 and not t.clawback
    -- A pending transaction is posted together with its refunds. If together they take nothing, a debt may stand.
    and not (t.began_pending and (t.kind = 'refund' or t.amount = (
        select coalesce(sum(r.amount), 0) from earnest_private.ledger_transactions r
        where r.original_id = t.id and r.kind = 'refund' and r.began_pending
    )))

union all
select 'wrong_snapshot', 'account ' || s.account_id,
    format('the snapshot holds %s up to entry %s, and the entries sum to %s; rebuild_snapshots() mends it',
        s.balance, s.last_entry_id, e.sum)
from earnest_private.wallet_balance_snapshots s
cross join lateral (
    select coalesce(sum(e.amount), 0) as sum from earnest_private.ledger_entries e
    where e.account_id = s.account_id and e.id <= s.last_entry_id
) e
where s.balance <> e.sum or s.last_entry_id > (select w.safe_entry_id from earnest_private.ledger_watermark w)

union all
select 'wrong_watermark', 'ledger', format('entry ids have been drawn up to %s, but %s is in use', s.drawn, s.used)
from (
    select
        (select case when q.is_called then q.last_value else 0 end from earnest_private.ledger_entry_ids q) as drawn,
        greatest(
            (select max(e.id) from earnest_private.ledger_entries e),
            (select greatest(w.safe_entry_id, w.noted_entry_id) from earnest_private.ledger_watermark w)
        ) as used
) s
where s.used > s.drawn

union all
select 'wrong_pending', 'transaction ' || coalesce(t.public_id::text, p.transaction_id::text),
    format('%s is held for it, and %s is pending', coalesce(p.change, 0), coalesce(t.change, 0))
from earnest_private.pending_postings p
full join (
    select
        t.id, t.public_id, greatest(t.from_account_id, t.to_account_id) as account_id,
        case when t.to_account_id > 0 then 1 else -1 end * (t.amount - (
            select coalesce(sum(r.amount), 0) from earnest_private.ledger_transactions r
            where r.original_id = t.id and r.kind = 'refund'
        )) as change
    from earnest_private.ledger_transactions t
    where t.state = 'pending' and t.original_id is null
) t on t.id = p.transaction_id
where (p.change = t.change and p.account_id = t.account_id) is not true

union all
select 'wrong_undo', 'transaction ' || u.public_id, format('this %s does not mirror its original', u.kind)
from earnest_private.ledger_transactions u
left join earnest_private.ledger_transactions o on o.id = u.original_id
where u.kind in ('refund', 'reversal') and (
    u.from_account_id = o.to_account_id and u.to_account_id = o.from_account_id and o.original_id is null
    and u.state = case o.state when 'reversed' then 'posted' else o.state end
) is not true

union all
select 'wrong_undone_amount', 'transaction ' || o.public_id,
    format('it is %s for %s, and %s was taken back', o.state, o.amount, coalesce(u.sum, 0))
from earnest_private.ledger_transactions o
left join (
    select u.original_id, sum(u.amount), bool_or(u.kind = 'reversal') as reversed
    from earnest_private.ledger_transactions u
    where u.original_id is not null
    group by u.original_id
) u on u.original_id = o.id
where u.sum > o.amount or (u.reversed and u.sum < o.amount) or (o.state = 'reversed') <> coalesce(u.reversed, false);
