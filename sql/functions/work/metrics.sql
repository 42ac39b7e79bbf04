create or replace view earnest.metrics (name, labels, value, help) as

select m.name, jsonb_build_object('queue', q.queue), m.value, m.help
from earnest.queues q
cross join lateral (
    values ('earnest_queue_due_rows', q.due::numeric, 'Rows that are due.'),
        ('earnest_queue_scheduled_rows', q.scheduled, 'Rows that are due later.'),
        ('earnest_queue_set_aside_rows', q.set_aside, 'Rows that failed five times.'),
        ('earnest_queue_oldest_due_seconds', coalesce(extract(epoch from q.oldest_due), 0),
            'How long the oldest row has been due.')
) m (name, value, help)

union all
select 'earnest_dead_messages', jsonb_build_object('status', s.status), (
    select count(*) from earnest_private.outbox_messages m where m.status in ('dead', 'unknown') and m.status = s.status
), 'Messages that failed for good, or whose outcome is unknown.'
from unnest('{dead, unknown}'::earnest_private.outbox_status[]) s (status)

union all
select 'earnest_open_withdrawals', jsonb_build_object('status', s.status),
    (select count(*) from earnest_private.withdrawal_requests w where w.status = s.status),
    'Withdrawals whose money is held.'
from unnest('{pending, approved, paying}'::earnest_private.withdrawal_status[]) s (status)

union all
select 'earnest_unknown_payouts', '{}', count(*), 'Payouts that may or may not have been paid.'
from earnest_private.payout_transactions p where p.status = 'unknown'

union all
select 'earnest_open_contradictions', '{}', count(*), 'What providers have said against the ledger.'
from earnest_private.payout_provider_events e where e.contradiction is not null and e.resolved_at is null

union all
select 'earnest_payouts_stopped', jsonb_build_object('provider', p.provider),
    (s.hold_payouts or p.paused_reason is not null)::integer, '1 if payouts are held, or the provider is paused.'
from earnest_private.payout_providers p, earnest_private.settings s

union all
select 'earnest_job_late_seconds', jsonb_build_object('job', j.job), greatest(0, extract(epoch from
    earnest_private.clock() - coalesce(
        (
            select r.run_key + j.every from earnest_private.job_runs r where r.job = j.job and r.finished_at is not null
            order by r.run_key desc limit 1
        ),
        j.started_at, i.installed_at
    )
)), 'How long ago the job should have run.'
from earnest.jobs j, earnest.installation i

union all
select 'earnest_rollup_lag_seconds', '{}', greatest(0, extract(epoch from
    earnest_private.clock() - (select b.created_at from earnest_private.rollup_backlog b)
)), 'The age of the first posting that the daily rollups lack.'

union all
select m.name, '{}', m.value, m.help
from (select * from earnest_private.reconciliations r order by r.ran_at desc limit 1) r
cross join lateral (
    values ('earnest_reconciliation_problems', r.problems::numeric, 'What the last reconciliation found.'),
        ('earnest_reconciliation_age_seconds', extract(epoch from earnest_private.clock() - r.ran_at),
            'How long ago the last reconciliation ran.')
) m (name, value, help);

comment on view earnest.metrics is 'The gauges of /metrics.';
