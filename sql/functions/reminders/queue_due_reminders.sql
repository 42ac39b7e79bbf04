create or replace function earnest_private.queue_due_reminders()
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_due record;
    v_wanted boolean;
    v_count integer := 0;
begin
    for v_due in
        select d.id, d.user_id, d.scheduled_for + r.grace as expires_at, r as reminder, u as recipient
        from reminder_deliveries d
        join reminders r on r.id = d.reminder_id
        join users u on u.id = d.user_id
        where d.status = 'waiting' and d.scheduled_for <= v_now
        order by d.scheduled_for, d.id
        limit 200
        for update of d skip locked
    loop
        v_wanted := v_due.expires_at > v_now and exists (select from listeners l where l.user_id = v_due.user_id)
            and is_still_needed(v_due.id, v_due.recipient, v_now);
        update reminder_deliveries d set status = case when v_wanted then 'pending'::delivery_status else 'dropped' end
        where d.id = v_due.id;
        perform enqueue(
            'telegram:reminders', v_due.id::text, v_due.user_id,
            jsonb_build_object('template', 'reminder:' || (v_due.reminder).name, 'values', jsonb_build_object(
                'task', (select t.name from tasks t where t.id = (v_due.reminder).unless_task_id)
            )),
            v_due.expires_at, v_due.id
        ) where v_wanted;
        -- After an outage, the occurrence that has only just passed is still in time.
        perform schedule_reminder(v_due.reminder, array[v_due.user_id], v_now - (v_due.reminder).grace);
        v_count := v_count + 1;
    end loop;
    return v_count + enrol_in_reminders();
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
begin
    return exists (
        select from reminder_deliveries d
        join reminders r on r.id = d.reminder_id
        where d.id = p_delivery_id and r.stopped_at is null
            and (r.unless_task_id is null
                or (select (describe_progress(p_user, t, p_now)).state = 'open' from tasks t where t.id = r.unless_task_id))
            and (r.inactive_for_days is null
                or greatest(last_active_at(p_user.id), p_user.created_at) < p_now - r.inactive_for_days * interval '24 hours')
    );
end;
$$;

create or replace function earnest_private.clean_up_reminder_deliveries()
returns integer
language sql
as $$
    select delete_old(
        'reminder_deliveries', 'status = any (enum_range(''pending''::delivery_status, null)) and scheduled_for < $1', '720 hours'
    );
$$;
