create or replace view earnest.status (section, item, ok, detail) as

select 'version', v.item, true, v.detail
from earnest.installation i
cross join lateral (
    values ('earnest', format('%s (functions %s)', i.version, left(i.checksum, 12))), ('migration', i.migration),
        ('postgresql', current_setting('server_version'))
) v (item, detail)

union all
select 'functions', coalesce(e.name, 'all'), e.name is null,
    coalesce(e.change || '; "earnest migrate" restores it', 'as installed')
from (select) nothing_edited
left join earnest_private.edited_objects() e on true

union all
select 'queue', q.queue, not q.late,
    format('%s due', q.due) || coalesce(', the oldest for ' || round(extract(epoch from q.oldest_due)) || ' s', '')
        || format(', %s scheduled', q.scheduled)
from earnest.queues q

union all
select 'set aside', q.queue, q.set_aside = 0,
    format('%s rows', q.set_aside) || case when q.set_aside > 0 then '; see earnest.set_aside_rows' else '' end
from earnest.queues q
where q.queue not in ('reminders', 'outbox')

union all
select 'effects', 'dead or unknown',
    count(*) filter (where m.finished_at > earnest_private.clock() - interval '24 hours') = 0,
    format('%s messages', count(*)) || case when count(*) > 0 then '; see earnest.list_dead_messages()' else '' end
from earnest_private.outbox_messages m
where m.status in ('dead', 'unknown')

union all
select 'effects', 'hold', not s.hold_effects, case when s.hold_effects then 'all effects are held' else 'off' end
from earnest_private.settings s

union all
select 'effects', 'webhook ' || e.name, e.disabled_reason is null, coalesce(e.disabled_reason, 'enabled')
from earnest_private.webhook_endpoints e

union all
select 'payouts', h.item, h.ok, h.detail from earnest_private.payout_health h

union all
select 'leaderboard', b.board, false, 'failing: ' || b.last_error
from earnest.leaderboards b where b.last_error is not null

union all
(
    select 'reconciliation', 'last run', r.problems = 0,
        to_char(r.ran_at at time zone 'UTC', 'YYYY-MM-DD HH24:MI:SS "UTC"') || format(', %s problems', r.problems)
    from earnest.reconciliations r order by r.ran_at desc limit 1
)

union all
select 'job', j.job,
    j.last_error is null and coalesce(j.run_key, i.installed_at) > earnest_private.clock() - 2 * j.every,
    case
        when j.last_error is not null then 'failing: ' || j.last_error
        when j.started_at is null then 'never run'
        when j.finished_at is null then 'running'
        else to_char(j.finished_at at time zone 'UTC', '"last run" YYYY-MM-DD HH24:MI:SS "UTC"')
            || format(', %s rows', j.rows_handled)
    end
from earnest.jobs j
cross join earnest.installation i;

comment on view earnest.status is
    'What "earnest status" prints: versions, functions edited by hand, queues, rows set aside, effects, payouts, '
    'failing leaderboards, the last reconciliation and jobs. ok is false for what needs attention.';
