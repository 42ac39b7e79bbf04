create or replace function earnest.refund(
    id uuid,
    amount numeric,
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
    v_currency currencies := (select c from currencies c where c.id = v_original.currency_id);
begin
    if v_original.kind not in ('grant', 'spend') then
        perform fail('not_undoable', id::text, v_original.kind::text, 'refund');
    end if;
    return undo(
        'refund', 'caller', idempotency_key, v_original,
        checked_amount('amount', amount, v_currency.code, v_currency.decimals),
        clawback, reason, reference, memo, metadata
    );
end;
$$;

comment on function earnest.refund is
    'Takes back part of a grant or spend, in all never more than the whole. The refund of a pending transaction is '
    'posted or voided with it. Only a clawback may leave the user in debt. The reason and the reference default to '
    'the original''s.';
