create or replace function earnest.void_pending(id uuid)
returns earnest.posting
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_transaction ledger_transactions := lock_transaction(id);
begin
    if v_transaction.state = 'pending' and v_transaction.kind not in ('grant', 'spend', 'refund') then
        perform fail('not_undoable', id::text, v_transaction.kind::text, 'voiding');
    end if;
    return settle_pending(v_transaction, 'voided');
end;
$$;

comment on function earnest.void_pending is 'Cancels a pending grant or spend. No balance changes.';
