create or replace view earnest.daily_money as
select
    r.date, r.currency, r.postings,
    round(m.imported, c.decimals) as imported, round(m.issued, c.decimals) as issued,
    round(m.taken_back, c.decimals) as taken_back, round(m.spent, c.decimals) as spent,
    round(m.refunded, c.decimals) as refunded, round(m.transferred, c.decimals) as transferred,
    round(m.withdrawn, c.decimals) as withdrawn, round(m.fees, c.decimals) as fees,
    round(r.balances, c.decimals) as balances, round(r.held, c.decimals) as held,
    round(r.balances + r.held, c.decimals) as owed
from (
    select
        r.date, r.currency, r.postings, sum(r.balance_change) over days as balances,
        sum(r.held_change) over days as held
    from earnest_private.analytics_rollup_runs r
    window days as (partition by r.currency order by r.date)
) r
join earnest_private.currencies c on c.code = r.currency
cross join lateral (
    select
        coalesce(sum(m.amount) filter (where m.movement = 'imported'), 0) as imported,
        coalesce(sum(m.amount) filter (where m.movement = 'issued'), 0) as issued,
        coalesce(sum(m.amount) filter (where m.movement = 'taken_back'), 0) as taken_back,
        coalesce(sum(m.amount) filter (where m.movement = 'spent'), 0) as spent,
        coalesce(sum(m.amount) filter (where m.movement = 'refunded'), 0) as refunded,
        coalesce(sum(m.amount) filter (where m.movement = 'transferred'), 0) as transferred,
        coalesce(sum(m.amount) filter (where m.movement = 'withdrawn'), 0) as withdrawn,
        coalesce(sum(m.amount) filter (where m.movement = 'fees'), 0) as fees
    from earnest_private.analytics_movements m
    -- Without the || '', a plan made on a few rows takes the index of reasons, and reads every day for each.
    where m.date = r.date and m.currency || '' = r.currency
) m;

comment on view earnest.daily_money is
    'What moved on each day of the reporting zone. At its end, owed is the users'' balances plus what is held for '
    'their withdrawals. It rises by imported, issued and refunded, and falls by taken_back, spent, withdrawn and fees.';

create or replace view earnest.daily_movements as
select m.date, m.currency, m.movement, m.source, nullif(m.reason, '') as reason, m.postings, m.amount
from earnest_private.analytics_movements m;

comment on view earnest.daily_movements is
    'daily_money by source and reason. The source is the kind of the transaction, or of the one that it undoes.';
