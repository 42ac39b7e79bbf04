create or replace view earnest_private.analytics_problems (problem, subject, detail) as
with wrong (date, subject, detail) as (
    select date, currency, format(
        '%s by %s is rolled up as %s in %s postings, and the ledger has %s in %s',
        movement, source || coalesce(' for ' || nullif(reason, ''), ''), coalesce(m.amount, 0),
        coalesce(m.postings, 0), coalesce(l.amount, 0), coalesce(l.postings, 0)
    )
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
    select date, currency, format(
        '%s postings are rolled up as changing balances by %s and holds by %s, and the entries say %s, %s and %s',
        coalesce(r.postings, 0), coalesce(r.balance_change, 0), coalesce(r.held_change, 0),
        coalesce(l.postings, 0), coalesce(l.balances, 0), coalesce(l.held, 0)
    )
    from earnest_private.analytics_rollup_runs r
    full join (
        select
            (e.created_at at time zone (select s.reporting_zone from earnest_private.settings s))::date as date,
            a.currency, count(*) filter (where e.amount > 0) as postings,
            sum(e.amount) filter (where a.id > 0) as balances,
            sum(e.amount) filter (where a.id < 0 and a.kind::text = 'withdrawing') as held
        from earnest_private.ledger_entries e
        join earnest_private.wallet_accounts a on a.id = e.account_id
        join earnest_private.ledger_entries credit on credit.transaction_id = e.transaction_id and credit.amount > 0
        where credit.id <= (select g.last_entry_id from earnest_private.analytics_progress g)
        group by 1, 2
    ) l using (date, currency)
    where (coalesce(r.postings, 0), coalesce(r.balance_change, 0), coalesce(r.held_change, 0))
        <> (coalesce(l.postings, 0), coalesce(l.balances, 0), coalesce(l.held, 0))

    union all
    select date, 'active users', format(
        '%s are counted, and %s are on record', coalesce(d.active_users, 0), coalesce(u.users, 0)
    )
    from earnest_private.analytics_days d
    full join (select u.date, count(*) as users from earnest_private.analytics_user_days u group by 1) u using (date)
    where coalesce(d.active_users, 0) <> coalesce(u.users, 0)
)
select
    'wrong_rollup', format('%s on %s', w.subject, d.day),
    format('%s; rerun_rollups(%L, %2$L) mends it', w.detail, d.day)
from wrong w, to_char(w.date, 'YYYY-MM-DD') d (day);
