-- Follows the ledger up to its watermark, so each posting is added once, to the day it was posted on, however late it
-- commits and however long no worker ran.
create or replace function earnest_private.roll_up_postings()
returns integer
language plpgsql
as $$
declare
    v_safe_id bigint := (select w.safe_entry_id from ledger_watermark w where w.only_row);
    v_today date := reporting_day(clock());
    v_after_id bigint;
    v_postings counted_postings[];
    v_last_id bigint;
begin
    select p.last_entry_id into v_after_id from analytics_progress p
    where p.only_row and (p.last_entry_id < v_safe_id or exists (
        select from currencies c
        where not exists (select from analytics_rollup_runs r where r.date = v_today and r.currency = c.code)
    ))
    for update skip locked;
    if not found then
        return 0;
    end if;

    perform open_days();
    v_last_id := greatest(v_after_id, least(v_safe_id, v_after_id + 20000));
    v_postings := array(select p from counted_postings p where p.entry_id > v_after_id and p.entry_id <= v_last_id);
    perform add_postings(v_postings);
    update analytics_progress p set last_entry_id = v_last_id where p.only_row;
    -- Only a backlog counts: under steady load, the worker would never rest. There is one too if the watermark has
    -- just moved to where an earlier run left its note.
    return case
        when v_last_id < v_safe_id or (v_last_id > v_after_id and exists (
            select from rollup_backlog b where b.created_at < clock() - interval '10 seconds'
        )) then greatest(cardinality(v_postings), 1)
        else 0
    end;
end;
$$;

-- The first posting that the rollups lack.
create or replace view earnest_private.rollup_backlog as
select e.created_at from earnest_private.ledger_entries e
where e.amount > 0 and e.id > (select p.last_entry_id from earnest_private.analytics_progress p where p.only_row)
order by e.id limit 1;

-- A day on which nothing moved has its row too.
create or replace function earnest_private.open_days()
returns void
language sql
as $$
    insert into analytics_rollup_runs (date, currency)
    select d.today - n, c.code
    from currencies c
    cross join reporting_day(clock()) d (today)
    cross join generate_series(0, greatest(0, d.today - coalesce(
        (select r.date from analytics_rollup_runs r where r.currency = c.code order by r.date desc limit 1),
        reporting_day(c.created_at)
    ))) n
    on conflict do nothing;
$$;

-- The caller holds analytics_progress.
create or replace function earnest_private.add_postings(p_postings earnest_private.counted_postings[])
returns void
language plpgsql
as $$
declare
    v_zone text := reporting_zone();
begin
    with moved as (
        select
            (p.posted_at at time zone v_zone)::date as date,
            (select c.code from currencies c where c.id = p.currency_id) as currency,
            p.movement, p.source, p.reason, count(*) as postings, sum(p.amount) as amount
        from unnest(p_postings) p
        group by 1, p.currency_id, p.movement, p.source, p.reason
    ),
    added as (
        insert into analytics_movements as m select * from moved
        on conflict (date, currency, movement, source, reason) do update
        set postings = m.postings + excluded.postings, amount = m.amount + excluded.amount
    )
    insert into analytics_rollup_runs as r
    select m.date, m.currency, sum(m.postings), sum(m.amount * s.to_balances), sum(m.amount * s.to_held)
    from moved m join movement_signs s on s.movement = m.movement
    group by m.date, m.currency
    on conflict on constraint uq_analytics_rollup_runs_date_currency do update
    set postings = r.postings + excluded.postings, balance_change = r.balance_change + excluded.balance_change,
        held_change = r.held_change + excluded.held_change;

    perform add_active_days(array(
        select row(
            (select a.user_id from wallet_accounts a where a.id = d.account_id), d.date, null
        )::analytics_user_days
        from (
            select distinct p.active_account_id, (p.created_at at time zone v_zone)::date
            from unnest(p_postings) p where p.active_account_id is not null
        ) d (account_id, date)
    ));
end;
$$;

-- Counts each user who is new to that day. The caller holds analytics_progress.
create or replace function earnest_private.add_active_days(p_days earnest_private.analytics_user_days[])
returns void
language plpgsql
as $$
begin
    with new as (insert into analytics_user_days select * from unnest(p_days) on conflict do nothing returning date)
    insert into analytics_days as d (date, active_users)
    select n.date, count(*) from new n group by n.date
    on conflict (date) do update set active_users = d.active_users + excluded.active_users;
end;
$$;

-- After a change of the reporting zone. The worker then adds the whole ledger again.
create or replace function earnest_private.restart_rollups()
returns void
language sql
set enable_seqscan = on set cpu_tuple_cost = 0.01
as $$
    update analytics_progress p set last_entry_id = 0, recent_attempt_id = 0 where p.only_row;
    delete from analytics_rollup_runs where true;
    delete from analytics_movements where true;
    delete from analytics_days where true;
    delete from analytics_task_days where true;
    with old as (delete from analytics_user_days where true returning user_id, sampled_at)
    insert into analytics_user_days (user_id, date, sampled_at)
    select o.user_id, (o.sampled_at at time zone (select reporting_zone()))::date, min(o.sampled_at)
    from old o where o.sampled_at is not null
    group by 1, 2;
    select count_active('-infinity');
    delete from job_runs r where r.job in ('activity-rollup', 'activity-recount');
$$;
