create or replace view earnest_private.queue_rows as
select 'arrivals' as queue, q.id, q.user_id, q.available_at, q.failures, q.last_error
from earnest_private.arrival_queue q
union all
select 'pending-postings' as queue, p.transaction_id, p.user_id, p.available_at, p.failures, p.last_error
from earnest_private.pending_postings p
union all
select f.queue collate "default", f.id, f.user_id, f.available_at, f.failures, f.last_error
from earnest_private.follow_ups f
union all
select 'telegram-updates' as queue, t.id, null::bigint as user_id, t.available_at, t.failures, t.last_error
from earnest_private.telegram_updates t
where t.processing_status in ('pending', 'set_aside')
union all
select 'reminders' as queue, d.id, d.user_id, d.scheduled_for, 0 as failures, null::text as last_error
from earnest_private.reminder_deliveries d
where d.status = 'waiting'
union all
-- Without what waits on purpose: for a paused broadcast, or for an endpoint that is disabled.
select 'outbox' as queue, m.id, m.user_id, m.available_at, m.failures, null::text as last_error
from earnest_private.outbox_messages m
where m.status = 'pending' and case
    when starts_with(m.lane, 'webhook:')
        then m.lane in (select 'webhook:' || e.id from earnest_private.webhook_endpoints e
            where e.disabled_reason is null)
    else m.lane not in (select 'telegram:broadcast:' || b.id from earnest_private.broadcasts b where b.state = 'paused')
end;

create or replace view earnest.set_aside_rows as
select r.queue, r.id, u.user_ref, r.failures, r.last_error
from earnest_private.queue_rows r
left join earnest_private.users u on u.id = r.user_id
where r.available_at is null and r.failures > 0;

comment on view earnest.set_aside_rows is
    'Rows that failed five times, with their last error. They wait for retry_set_aside.';

create or replace view earnest.queues as
select
    r.queue, q.due, n.now - q.due_since as oldest_due, q.scheduled, q.set_aside,
    -- Telegram's rate makes a long outbox normal for a while.
    (q.due_since <= n.now - case r.queue when 'outbox' then interval '1 hour' else interval '1 minute' end)
        is true as late
from unnest(
    '{arrivals, pending-postings, memberships, referrals, telegram-updates, reminders, outbox}'::text[]
) r (queue)
cross join (select earnest_private.clock()) n (now)
cross join lateral (
    select
        count(*) filter (where q.available_at <= n.now) as due,
        min(q.available_at) filter (where q.available_at <= n.now) as due_since,
        count(*) filter (where q.available_at > n.now) as scheduled,
        count(*) filter (where q.available_at is null and q.failures > 0) as set_aside
    from earnest_private.queue_rows q
    where q.queue = r.queue
) q
order by r.queue;

comment on view earnest.queues is
    'Each queue''s depth, and how long its oldest row has been due. It is late after a minute, and the outbox after '
    'an hour.';

create or replace view earnest.jobs as
select s.name as job, s.every, r.run_key, r.started_at, r.finished_at, r.rows_handled, r.failures, r.last_error
from earnest_private.step_routines s
left join lateral (
    select * from earnest_private.job_runs r where r.job = s.name order by r.run_key desc limit 1
) r on true
where s.every is not null;

comment on view earnest.jobs is 'Each job and its last run.';
