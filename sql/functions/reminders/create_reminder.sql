create or replace function earnest.create_reminder(
    reminder text,
    at_time time,
    body text,
    unless_task text default null,
    inactive_for_days integer default null,
    grace_minutes integer default 60
)
returns earnest.reminders
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_template text := 'reminder:' || checked_name('reminder', reminder);
    v_body text := checked_template(v_template, body);
    v_minutes integer := checked_range('grace_minutes', coalesce(grace_minutes, 60), 1, 720)::integer;
    v_created boolean;
    v_reminder earnest.reminders;
begin
    if at_time is null then
        perform fail('missing_argument', 'at_time');
    end if;
    insert into reminders (name, at_time, grace, unless_task_id, inactive_for_days, created_at)
    values (
        reminder, at_time, v_minutes * interval '1 minute',
        case when unless_task is not null then (find_task(unless_task)).id end,
        checked_days('inactive_for_days', inactive_for_days), clock()
    )
    on conflict do nothing;
    v_created := found;

    v_reminder := (select r from earnest.reminders r where r.reminder = create_reminder.reminder);
    if v_created then
        perform start_template(v_template, v_body);
    elsif template_body(v_template, null) <> v_body
        or (v_reminder.at_time, v_reminder.unless_task, v_reminder.inactive_for_days, v_reminder.grace_minutes)
            is distinct from (at_time, unless_task, inactive_for_days, v_minutes) then
        perform fail('reminder_exists', reminder);
    end if;
    return v_reminder;
end;
$$;

comment on function earnest.create_reminder is
    'Sends a Telegram message each day at that time of each user''s own zone: to all, or only while unless_task is '
    'still open for them, or only after that many days without activity. One that cannot go out within grace_minutes '
    'is dropped. Repeating the call changes nothing.';
