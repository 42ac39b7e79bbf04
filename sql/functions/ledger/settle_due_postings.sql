-- The batch stays under the 64 subtransactions that a backend tracks without slowing every other one's snapshots.
create or replace function earnest_private.settle_due_postings()
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_due record;
    v_count integer := 0;
begin
    for v_due in
        select p.transaction_id, with_successors(array[u.successor_id]) as successors, case
            when p.void_at is not null then 'void'
            when p.change <= 0 or u.suspended_at is null then 'post'
            -- Nobody can lift the suspension of an erased user.
            when u.erased_at is not null then 'void'
            else 'wait'
        end as action
        from pending_postings p
        join users u on u.id = p.user_id
        where p.available_at <= v_now
        order by p.available_at, p.transaction_id
        limit 50
        for no key update of u, p skip locked
    loop
        continue when not try_lock_holders(variadic v_due.successors);
        v_count := v_count + 1;
        if v_due.action = 'wait' then
            update pending_postings p set available_at = v_now + interval '1 minute'
            where p.transaction_id = v_due.transaction_id;
            continue;
        end if;

        begin
            perform settle_pending(
                lock_transaction((select t.public_id from ledger_transactions t where t.id = v_due.transaction_id)),
                case v_due.action when 'post' then 'posted'::transaction_state else 'voided' end
            );
        exception
            when transaction_rollback or lock_not_available or insufficient_resources then
                raise;
            when others then
                update pending_postings p
                set failures = p.failures + 1, last_error = sqlerrm, available_at = next_try(p.failures + 1)
                where p.transaction_id = v_due.transaction_id;
        end;
    end loop;
    return v_count;
end;
$$;
