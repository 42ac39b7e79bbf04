create or replace view earnest_private.analytics_problems (problem, subject, detail) as

select 'wrong_rollup', format('%s on %s', currency, to_char(date, 'YYYY-MM-DD')),
    format('%s by %s is rolled up as %s, and the ledger has %s; rerun_rollups() mends it',
        movement, source, coalesce(m.amount, 0), coalesce(l.amount, 0))
from earnest_private.analytics_movements m
full join (
    select
        (p.posted_at at time zone (select s.reporting_zone from earnest_private.settings s))::date as date,
        c.code as currency, p.movement, p.source, p.reason, count(*) as postings, sum(p.amount) as amount
    from earnest_private.counted_postings p
    join earnest_private.currencies c on c.id = p.currency_id
    where p.entry_id <= (select g.last_entry_id from earnest_private.analytics_progress g)
    group by 1, 2, 3, 4, 5
) l using (date, currency, movement, source, reason)
where (m.postings, m.amount) is distinct from (l.postings, l.amount)

union all
-- Against the entries on users' accounts, so that it does not rest on movement_of().
select 'wrong_rollup', format('%s on %s', currency, to_char(date, 'YYYY-MM-DD')),
    format('balances are rolled up as changing by %s and holds by %s, and the entries say %s and %s; '
        'rerun_rollups() mends it', coalesce(r.balance_change, 0), coalesce(r.held_change, 0), coalesce(l.balances, 0),
        coalesce(l.held, 0))
from earnest_private.analytics_rollup_runs r
full join (
    select
        (e.created_at at time zone (select s.reporting_zone from earnest_private.settings s))::date as date, a.currency,
        sum(e.amount) filter (where a.id > 0) as balances,
        sum(e.amount) filter (where a.id < 0 and a.kind::text = 'withdrawing') as held
    from earnest_private.ledger_entries e
    join earnest_private.wallet_accounts a on a.id = e.account_id
    join earnest_private.ledger_entries credit on credit.transaction_id = e.transaction_id and credit.amount > 0
    where credit.id <= (select g.last_entry_id from earnest_private.analytics_progress g)
    group by 1, 2
) l using (date, currency)
where (coalesce(r.balance_change, 0), coalesce(r.held_change, 0)) <> (coalesce(l.balances, 0), coalesce(l.held, 0));
