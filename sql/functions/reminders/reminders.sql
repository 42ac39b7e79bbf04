create or replace view earnest.reminders as
select
    r.name as reminder,
    r.at_time,
    (select t.name from earnest_private.tasks t where t.id = r.unless_task_id) as unless_task,
    r.inactive_for_days,
    (extract(epoch from r.grace) / 60)::integer as grace_minutes,
    r.created_at
from earnest_private.reminders r
where r.stopped_at is null;

comment on view earnest.reminders is 'Every reminder that is running. Its text is the template "reminder:NAME".';

create or replace view earnest.reminder_deliveries as
select r.name as reminder, u.user_ref, d.local_date, d.scheduled_for, d.status::text, d.last_error
from earnest_private.reminder_deliveries d
join earnest_private.reminders r on r.id = d.reminder_id
join earnest_private.users u on u.id = d.user_id
where u.user_ref is not null;

comment on view earnest.reminder_deliveries is
    'Each user''s next occurrence of a reminder, which is waiting, and those of the last 30 days.';
