create or replace function earnest.reverse_transaction(
    id uuid,
    idempotency_key text,
    clawback boolean default false,
    reason text default null,
    reference text default null,
    memo text default null,
    metadata jsonb default null
)
returns earnest.posting
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_original ledger_transactions := lock_transaction(id);
begin
    if v_original.kind not in ('grant', 'spend', 'transfer') then
        perform fail('not_undoable', id::text, v_original.kind::text, 'reversal');
    end if;
    return undo('reversal', 'caller', idempotency_key, v_original, null, clawback, reason, reference, memo, metadata);
end;
$$;

comment on function earnest.reverse_transaction is
    'Takes back, once, all that refunds have left of a posted grant, spend or transfer. Only a clawback may leave the '
    'user in debt. The reason and the reference default to the original''s.';
