-- One batch of a queue. It holds users until the batch ends, so it waits only briefly for anything, and it stays under
-- the 64 subtransactions that a backend tracks without slowing every other one's snapshots.
create or replace function earnest_private.follow_up(p_queue text)
returns integer
language plpgsql set lock_timeout = '20ms'
as $$
declare
    v_now timestamptz := clock();
    v_row follow_ups;
    v_again_at timestamptz;
    v_count integer := 0;
begin
    for v_row in
        select * from follow_ups f where f.queue = p_queue and f.available_at <= v_now
        order by f.available_at, f.id
        limit 30
        for update skip locked
    loop
        v_count := v_count + 1;
        begin
            v_again_at := case p_queue when 'referrals' then follow_referral(v_row) else apply_membership(v_row) end;
            if v_again_at is null then
                delete from follow_ups f where f.id = v_row.id;
            else
                update follow_ups f set available_at = v_again_at where f.id = v_row.id;
            end if;
        exception
            when transaction_rollback or insufficient_resources then
                raise;
            when lock_not_available then
                update follow_ups f set available_at = shortly() where f.id = v_row.id;
                exit;
            when others then
                update follow_ups f
                set failures = f.failures + 1, last_error = sqlerrm, available_at = next_try(f.failures + 1)
                where f.id = v_row.id;
        end;
    end loop;
    return v_count;
end;
$$;

-- When to look again at a row whose user was busy.
create or replace function earnest_private.shortly()
returns timestamptz
language sql
as $$
    select clock() + interval '0.5 seconds';
$$;
