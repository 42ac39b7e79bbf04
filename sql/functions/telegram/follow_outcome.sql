-- A reminder's or a broadcast's record of a message follows it, however its status came to change.
create or replace function earnest_private.follow_outcome()
returns trigger
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    if new.lane = 'telegram:reminders' then
        update reminder_deliveries d set status = new.status::text::delivery_status where d.id = new.subject_id;
        return null;
    end if;

    -- A message that is retried by hand opens its broadcast again. The sender never comes this way.
    if old.status <> 'pending' then
        update broadcasts b set state = case b.state when 'finished' then 'sending' else b.state end, finished_at = null
        where b.id = new.subject_id::integer;
    end if;
    insert into broadcast_tallies (broadcast_id, delivered, dropped, dead, unknown)
    values (
        new.subject_id, (new.status = 'delivered')::integer, (new.status = 'dropped')::integer,
        (new.status = 'dead')::integer - (old.status = 'dead')::integer,
        (new.status = 'unknown')::integer - (old.status = 'unknown')::integer
    );
    update broadcast_deliveries d set status = new.status::text::delivery_status
    where d.broadcast_id = new.subject_id::integer and d.user_id = new.user_id;
    return null;
end;
$$;

create or replace trigger follow_outcome
after update of status on earnest_private.outbox_messages
for each row when (new.subject_id is not null and new.status <> old.status)
execute function earnest_private.follow_outcome();
