-- Stable, so that every check sees one snapshot while postings go on. It reads everything, so it keeps the planner's
-- usual settings. No problem may hold a user_ref: problems are stored, where an erasure does not reach.
create or replace function earnest.reconcile()
returns table (problem text, subject text, detail text)
language sql stable security definer set search_path = earnest_private, pg_temp
set enable_seqscan = on set enable_bitmapscan = on set enable_hashjoin = on set enable_mergejoin = on
set cpu_tuple_cost = 0.01 set max_parallel_workers_per_gather = 2 set work_mem = '64MB'
as $$
    select * from ledger_problems
    union all
    select * from guard_problems
    union all
    select * from reward_problems
    union all
    select * from task_problems
    union all
    select * from referral_problems
    union all
    select * from box_problems
    union all
    select * from withdrawal_problems
    union all
    select * from correction_problems
    union all
    select * from analytics_problems;
$$;

comment on function earnest.reconcile is
    'Recomputes the ledger''s invariants from its entries, and names each that fails. No rows when healthy. It reads '
    'the whole ledger and blocks nothing.';
