create or replace function earnest.stop_reminder(reminder text, out stopped_at timestamptz)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    update reminders r set stopped_at = clock(), enrolled_user_id = null
    where r.name = reminder and r.stopped_at is null
    returning r.stopped_at into stop_reminder.stopped_at;
    if not found then
        perform refuse_unknown('unknown_reminder', 'reminder', reminder);
    end if;
end;
$$;

comment on function earnest.stop_reminder is 'Ends a reminder, with what it has queued. Its name is free again.';
