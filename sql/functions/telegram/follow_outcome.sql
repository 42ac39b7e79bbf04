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

    update broadcasts b
    set delivered = b.delivered + (new.status = 'delivered')::integer,
        dropped = b.dropped + (new.status = 'dropped')::integer,
        dead = b.dead + (new.status = 'dead')::integer - (old.status = 'dead')::integer,
        unknown = b.unknown + (new.status = 'unknown')::integer - (old.status = 'unknown')::integer,
        -- A message that is retried by hand opens its broadcast again.
        state = case b.state when 'finished' then 'sending' else b.state end,
        finished_at = null
    where b.id = new.subject_id::integer;
    update broadcast_deliveries d set status = new.status::text::delivery_status
    where d.broadcast_id = new.subject_id::integer and d.user_id = new.user_id;
    return null;
end;
$$;

create or replace trigger follow_outcome
after update of status on earnest_private.outbox_messages
for each row when (new.subject_id is not null and new.status <> old.status)
execute function earnest_private.follow_outcome();
