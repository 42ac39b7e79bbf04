create or replace function earnest_private.queue_due_reminders()
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_due record;
    v_count integer := 0;
begin
    -- The user's lock keeps a change of zone, or an erasure, from missing the rows written here. Each delivery takes
    -- a subtransaction, and more than 64 of those would slow every other connection.
    for v_due in
        select d as delivery, u.recipient
        from reminder_deliveries d
        cross join lateral (select u as recipient from users u where u.id = d.user_id for share skip locked) u
        where d.status = 'waiting' and d.scheduled_for <= v_now
        order by d.scheduled_for, d.id
        limit 50
        for update of d skip locked
    loop
        begin
            perform queue_reminder(v_due.delivery, v_due.recipient, v_now);
        exception
            when transaction_rollback or lock_not_available then
                raise;
            -- It would be stale before anyone had mended it. The daily enrolment gives the user their next one.
            when others then
                update reminder_deliveries d set status = 'dead', last_error = sqlerrm
                where d.id = (v_due.delivery).id;
        end;
        v_count := v_count + 1;
    end loop;
    return case when v_count > 0 then v_count else enrol_in_reminders() end;
end;
$$;

create or replace function earnest_private.queue_reminder(
    p_delivery earnest_private.reminder_deliveries,
    p_user earnest_private.users,
    p_now timestamptz
)
returns void
language plpgsql
as $$
declare
    v_reminder reminders := (select r from reminders r where r.id = p_delivery.reminder_id);
    v_expires_at timestamptz := p_delivery.scheduled_for + v_reminder.grace;
    v_wanted boolean := v_expires_at > p_now and exists (select from listeners l where l.user_id = p_user.id)
        and is_still_needed(p_delivery.id, p_user, p_now);
begin
    update reminder_deliveries d set status = case when v_wanted then 'pending'::delivery_status else 'dropped' end
    where d.id = p_delivery.id;
    perform enqueue(
        'telegram:reminders', p_delivery.id::text, p_user.id,
        jsonb_build_object('template', 'reminder:' || v_reminder.name, 'values', jsonb_build_object(
            'task', (select t.name from tasks t where t.id = v_reminder.unless_task_id)
        )),
        v_expires_at, p_delivery.id
    ) where v_wanted;
    -- After an outage, the occurrence that has only just passed is still in time.
    perform schedule_reminder(v_reminder, array[p_user.id], p_now - v_reminder.grace);
end;
$$;

-- Asked when a reminder falls due, and again just before it is sent.
create or replace function earnest_private.is_still_needed(
    p_delivery_id bigint,
    p_user earnest_private.users,
    p_now timestamptz
)
returns boolean
language plpgsql stable
as $$
declare
    v_delivery reminder_deliveries := (select d from reminder_deliveries d where d.id = p_delivery_id);
    v_reminder reminders := (select r from reminders r where r.id = v_delivery.reminder_id and r.stopped_at is null);
    v_task tasks := (select t from tasks t where t.id = v_reminder.unless_task_id);
begin
    return v_reminder.id is not null
        and (v_reminder.inactive_for_days is null or is_inactive(p_user.id, v_reminder.inactive_for_days, p_now))
        and (v_task.id is null or (
            (describe_progress(v_task, p_user, p_now)).state in ('open', 'started')
            -- Past midnight the task is open again, but not in the window that the reminder was about.
            and period_of(v_task.repeats, local_day(p_user, p_now))
                = period_of(v_task.repeats, local_day(p_user, v_delivery.scheduled_for))
        ));
end;
$$;

create or replace function earnest_private.clean_up_reminder_deliveries()
returns integer
language sql
as $$
    select delete_old(
        'reminder_deliveries', 'status = any (enum_range(''pending''::delivery_status, null)) and scheduled_for < $1',
        '720 hours'
    );
$$;
