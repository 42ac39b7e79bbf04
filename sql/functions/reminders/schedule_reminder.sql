-- Gives each of these users who has Telegram their next occurrence after that moment, unless one is waiting.
-- It is never on a day that has had one, so moving west does not repeat a reminder.
create or replace function earnest_private.schedule_reminder(
    p_reminder earnest_private.reminders,
    p_user_ids bigint[],
    p_after timestamptz
)
returns void
language plpgsql
as $$
begin
    insert into reminder_deliveries (reminder_id, user_id, local_date, scheduled_for)
    select p_reminder.id, u.id, n.day, (n.day + p_reminder.at_time) at time zone z.zone
    from users u
    left join lateral (
        select d.local_date, d.status from reminder_deliveries d
        where d.reminder_id = p_reminder.id and d.user_id = u.id
        order by d.local_date desc limit 1
    ) latest on true
    cross join lateral (select coalesce(u.timezone, 'UTC')) z (zone)
    cross join lateral (select (p_after at time zone z.zone)::date) t (day)
    cross join lateral (
        select greatest(
            t.day + ((t.day + p_reminder.at_time) at time zone z.zone < p_after)::integer, latest.local_date + 1
        )
    ) n (day)
    -- Given "is not null", a plan made on a few users would read every Telegram id.
    where u.id = any (p_user_ids) and num_nulls(u.telegram_id) = 0 and latest.status is distinct from 'waiting'
        and p_reminder.stopped_at is null
    on conflict do nothing;
end;
$$;

-- One batch of the pass that takes a new reminder through all users.
create or replace function earnest_private.enrol_in_reminders()
returns integer
language plpgsql
as $$
declare
    v_reminder reminders;
    v_ids bigint[];
    v_id bigint;
    v_after timestamptz;
begin
    select * into v_reminder from reminders r where r.enrolled_user_id is not null
    limit 1 for no key update skip locked;
    if not found then
        return 0;
    end if;
    v_ids := array(select u.id from users u where u.id > v_reminder.enrolled_user_id order by u.id limit 2000);
    v_after := greatest(v_reminder.created_at, clock() - v_reminder.grace);
    begin
        perform schedule_reminder(v_reminder, v_ids, v_after);
    exception when data_exception then
        -- Such as a zone that the server's tzdata no longer has. One user must not cost the others their reminders.
        foreach v_id in array v_ids loop
            begin
                perform schedule_reminder(v_reminder, array[v_id], v_after);
            exception when data_exception then
                raise warning 'The reminder % passes over a user: %', v_reminder.name, sqlerrm;
            end;
        end loop;
    end;
    update reminders r set enrolled_user_id = v_ids[cardinality(v_ids)] where r.id = v_reminder.id;
    -- Zero would tell the caller to stop, while another reminder may still wait for its pass.
    return greatest(cardinality(v_ids), 1);
end;
$$;

-- The pass is made again each day, for a user whose Telegram id was committed just after it had gone by.
create or replace function earnest_private.restart_enrolment()
returns integer
language sql
as $$
    update reminders r set enrolled_user_id = 0 where r.stopped_at is null and r.enrolled_user_id is null;
    select 0;
$$;

create or replace function earnest_private.follow_user_change()
returns trigger
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_reminder reminders;
begin
    if new.telegram_id <> old.telegram_id then
        delete from telegram_chats c where c.user_id = new.id;
    end if;
    for v_reminder in select * from reminders r where r.stopped_at is null loop
        delete from reminder_deliveries d
        where d.reminder_id = v_reminder.id and d.user_id = new.id and d.status = 'waiting';
        perform schedule_reminder(v_reminder, array[new.id], clock());
    end loop;
    return null;
end;
$$;

create or replace trigger follow_user_change
after update of timezone, telegram_id on earnest_private.users
for each row when (new.telegram_id is not null) execute function earnest_private.follow_user_change();
