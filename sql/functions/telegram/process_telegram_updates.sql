-- One worker at a time, which keeps each sender's updates in order. It holds users until its batch ends, so it waits
-- only briefly for anything, and puts that update off.
create or replace function earnest_private.process_telegram_updates()
returns integer
language plpgsql set lock_timeout = '20ms'
as $$
declare
    v_now timestamptz := clock();
    v_update telegram_updates;
    v_count integer := 0;
begin
    if not pg_try_advisory_xact_lock(hashtext('earnest step'), hashtext('telegram-updates')) then
        return 0;
    end if;

    for v_update in
        select * from telegram_updates t
        where t.processing_status = 'pending' and t.available_at <= v_now and not is_waiting_its_turn(t, v_now)
        order by t.received_at, t.id
        limit 25
        for update skip locked
    loop
        continue when is_waiting_its_turn(v_update, v_now);
        v_count := v_count + 1;
        begin
            perform handle_update(v_update);
            update telegram_updates t
            set processing_status = 'processed', body = null, sender_id = null, available_at = null, last_error = null
            where t.id = v_update.id;
        exception
            when transaction_rollback or insufficient_resources then
                raise;
            when lock_not_available then
                update telegram_updates t set available_at = v_now + interval '0.5 seconds' where t.id = v_update.id;
            when others then
                update telegram_updates t
                set failures = t.failures + 1, last_error = sqlerrm, available_at = next_try(t.failures + 1),
                    processing_status = case
                        when next_try(t.failures + 1) is null then 'set_aside'::update_status else 'pending' end
                where t.id = v_update.id;
        end;
    end loop;
    return v_count;
end;
$$;

-- Behind an update of the same sender that was put off. One that has failed holds nothing up.
create or replace function earnest_private.is_waiting_its_turn(
    p_update earnest_private.telegram_updates,
    p_now timestamptz
)
returns boolean
language plpgsql
as $$
begin
    return exists (
        select from telegram_updates e
        where e.sender_id = p_update.sender_id and e.id < p_update.id and e.failures = 0 and e.available_at > p_now
    );
end;
$$;
