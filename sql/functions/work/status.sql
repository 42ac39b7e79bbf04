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
select 'queue', q.queue, coalesce(q.oldest_due < interval '1 minute', true),
    format('%s due', q.due) || coalesce(', the oldest for ' || round(extract(epoch from q.oldest_due)) || ' s', '')
        || format(', %s scheduled', q.scheduled)
from earnest.queues q

union all
select 'set aside', q.queue, q.set_aside = 0,
    format('%s rows', q.set_aside) || case when q.set_aside > 0 then '; see earnest.set_aside_rows' else '' end
from earnest.queues q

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
    'What "earnest status" prints: versions, functions edited by hand, queues, rows set aside and jobs. ok is false '
    'for what needs attention.';
