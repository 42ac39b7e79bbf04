create or replace function earnest.overview(
    out reporting_zone text,
    out today date,
    out withdrawals integer,
    out referrals integer,
    out proofs integer,
    out corrections integer,
    out unknown_payouts integer,
    out contradictions integer,
    out dead_messages integer,
    out hold_payouts boolean,
    out hold_effects boolean,
    out rollups_behind boolean,
    out reconciled_at timestamptz,
    out problems integer,
    out examples jsonb
)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    select s.reporting_zone, reporting_day(clock()), s.hold_payouts, s.hold_effects
    into reporting_zone, today, hold_payouts, hold_effects
    from settings s where s.only_row;
    withdrawals := count(*) from (select from withdrawal_requests w where w.status = 'pending' limit 1000) w;
    referrals := count(*) from (select from referrals r where r.status = 'held' limit 1000) r;
    proofs := count(*) from (
        select from task_attempts a where a.state = 'active' and a.expires_at is null limit 1000
    ) a;
    corrections := count(*) from (select from wallet_corrections c where c.status = 'pending' limit 1000) c;
    unknown_payouts := count(*) from (select from payout_transactions p where p.status = 'unknown' limit 1000) p;
    contradictions := count(*) from (
        select from payout_provider_events e where e.contradiction is not null and e.resolved_at is null limit 1000
    ) e;
    dead_messages := count(*) from (select from outbox_messages m where m.status in ('dead', 'unknown') limit 1000) m;
    rollups_behind := exists (select from rollup_backlog b where b.created_at < clock() - interval '5 minutes');
    select r.ran_at, r.problems, r.examples into reconciled_at, problems, examples
    from reconciliations r order by r.ran_at desc limit 1;
end;
$$;

comment on function earnest.overview is
    'What waits for an operator, each counted up to 1,000, and the outcome of the last reconciliation.';
