-- Takes back part of a locked transaction (a refund) or, given no amount, the rest of it (a reversal).
-- Which kinds may be undone is the caller's to check.
create or replace function earnest_private.undo(
    p_kind earnest_private.transaction_kind,
    p_namespace text,
    p_key text,
    p_original earnest_private.ledger_transactions,
    p_amount numeric,
    p_clawback boolean,
    p_reason text,
    p_reference text,
    p_memo text,
    p_metadata jsonb
)
returns earnest.posting
language plpgsql
as $$
declare
    v_from wallet := reopen_wallet(p_original.to_account_id);
    v_to wallet := reopen_wallet(p_original.from_account_id);
    v_public_id uuid := digest(p_namespace, checked_name('idempotency_key', p_key));
    v_first ledger_transactions := (select t from ledger_transactions t where t.public_id = v_public_id);
    v_amount numeric;
    v_posting earnest.posting;
begin
    if v_first.id is null then
        v_amount := undoable_amount(p_kind, p_original, p_amount);
    elsif v_first.original_id = p_original.id then
        v_amount := coalesce(p_amount, v_first.amount);
    else
        perform fail('idempotency_mismatch', p_key);
    end if;

    v_posting := post(
        p_kind, p_namespace, p_key, v_from, v_to, v_amount,
        coalesce(p_reason, p_original.reason), coalesce(p_reference, p_original.reference), p_memo, p_metadata,
        coalesce(v_first.began_pending, p_original.state = 'pending'), p_original.id, coalesce(p_clawback, false)
    );
    if v_posting.replayed then
        return v_posting;
    end if;

    if p_kind = 'reversal' then
        update ledger_transactions t set state = 'reversed' where t.id = p_original.id;
    elsif p_original.state = 'pending' then
        update pending_postings p set change = p.change - sign(p.change) * v_posting.amount
        where p.transaction_id = p_original.id;
    end if;
    perform carry_debts(w.user_id) from unnest(array[v_from, v_to]) w where is_erased(w);
    return v_posting;
end;
$$;

create or replace function earnest_private.undoable_amount(
    p_kind earnest_private.transaction_kind,
    p_original earnest_private.ledger_transactions,
    p_amount numeric
)
returns numeric
language plpgsql
as $$
declare
    v_id text := p_original.public_id::text;
    v_rest numeric := (select t.amount - t.refunded from earnest.transactions t where t.id = p_original.public_id);
begin
    if p_original.state = 'voided' or (p_original.state = 'pending' and p_kind = 'reversal') then
        perform fail('not_undoable', v_id, format('%s %s', p_original.state, p_original.kind), p_kind::text);
    elsif p_original.state = 'reversed' or (v_rest = 0 and p_kind = 'reversal') then
        perform fail('already_reversed', v_id);
    elsif p_amount > v_rest then
        perform fail('refund_too_large', p_amount::text, v_rest::text, v_id);
    end if;
    return coalesce(p_amount, v_rest);
end;
$$;
