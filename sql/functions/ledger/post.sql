-- The one routine that moves money. The caller has locked the users and then opened their wallets.
-- Callers' keys are in the namespace 'caller'; each domain posts in one of its own.
-- Only an import turns p_announce off. No public argument or setting may reach it, or a caller could hide a posting.
create or replace function earnest_private.post(
    p_kind earnest_private.transaction_kind,
    p_namespace text,
    p_key text,
    p_from earnest_private.wallet,
    p_to earnest_private.wallet,
    p_amount numeric,
    p_reason text default null,
    p_reference text default null,
    p_memo text default null,
    p_metadata jsonb default null,
    p_pending boolean default false,
    p_original_id bigint default null,
    p_clawback boolean default false,
    p_announce boolean default true
)
returns earnest.posting
language plpgsql
as $$
declare
    v_amount numeric := checked_amount('amount', p_amount, p_to.currency, p_to.decimals);
    v_public_id uuid := digest(p_namespace, checked_name('idempotency_key', p_key));
    v_now timestamptz := entry_time(p_from, p_to);
    v_id bigint;
begin
    if p_reason is not null then
        p_reason := checked_name('reason', p_reason);
    end if;
    if p_reference is not null then
        p_reference := checked_name('reference', p_reference);
    end if;

    -- The key is claimed before anything is judged, so a repeat gets its first answer whatever has happened since.
    insert into ledger_transactions (
        public_id, kind, state, currency_id, from_account_id, to_account_id, amount, began_pending, clawback,
        original_id, created_at, posted_at, actor, reason, reference
    ) values (
        v_public_id, p_kind, case when p_pending then 'pending'::transaction_state else 'posted' end,
        p_to.currency_id, p_from.account_id, p_to.account_id, v_amount, p_pending, p_clawback,
        p_original_id, v_now, case when not p_pending then v_now end, actor(), p_reason, p_reference
    )
    on conflict (public_id) do nothing
    returning id into v_id;

    if v_id is null then
        perform from ledger_transactions t
        left join ledger_memos m on m.transaction_id = t.id
        where t.public_id = v_public_id
            and (t.kind, t.amount, t.began_pending, t.clawback) = (p_kind, v_amount, p_pending, p_clawback)
            and is_or_was(p_from, t.from_account_id) and is_or_was(p_to, t.to_account_id)
            and (t.original_id, t.reason, t.reference) is not distinct from (p_original_id, p_reason, p_reference)
            and ((m.memo, m.metadata) is not distinct from (p_memo, p_metadata)
                or is_erased(p_from) or is_erased(p_to)
                or (t.from_account_id, t.to_account_id) <> (p_from.account_id, p_to.account_id));
        if not found then
            perform fail('idempotency_mismatch', p_key);
        end if;
        return replay_posting(v_public_id);
    end if;

    if p_from.suspended or p_to.suspended then
        perform fail('user_suspended', case when p_from.suspended then p_from.user_ref else p_to.user_ref end)
        where p_original_id is null and not p_clawback;
    end if;
    if p_from.user_id is not null then
        -- A pending refund only lessens a grant that has not been paid yet.
        if not p_clawback and not (p_pending and p_original_id is not null) then
            v_amount := checked_spendable(p_from, v_amount);
        end if;
    end if;
    if p_memo is not null or p_metadata is not null then
        perform record_notes(v_id, p_from, p_to, p_memo, p_metadata);
    end if;

    if not p_pending then
        insert into ledger_entries (transaction_id, created_at, account_id, amount, balance_after)
        select v_id, v_now, e.*
        from entries_of(p_from.account_id, p_from.balance, p_to.account_id, p_to.balance, v_amount) e;
    end if;
    if may_have_subscribers() and p_announce then
        perform announce_transaction(v_id);
    end if;

    return row(
        v_public_id, p_kind, case when p_pending then 'pending' else 'posted' end, p_from.user_ref, p_to.user_ref,
        p_to.currency, v_amount,
        case when not p_pending then coalesce(p_from.balance - v_amount, p_to.balance + v_amount) end, v_now, false
    )::earnest.posting;
end;
$$;

-- Never before a wallet's last entry: its balance is read from the latest, and clocks do step back.
create or replace function earnest_private.entry_time(p_from earnest_private.wallet, p_to earnest_private.wallet)
returns timestamptz
language sql
as $$
    select greatest(clock(), p_from.last_entry_at, p_to.last_entry_at);
$$;

-- A system account's balance is null, and so is its running sum.
create or replace function earnest_private.entries_of(
    p_from_account_id integer,
    p_from_balance numeric,
    p_to_account_id integer,
    p_to_balance numeric,
    p_amount numeric
)
returns table (account_id integer, amount numeric, balance_after numeric)
language sql immutable
as $$
    values (p_from_account_id, -p_amount, p_from_balance - p_amount),
        (p_to_account_id, p_amount, p_to_balance + p_amount);
$$;

create or replace function earnest_private.checked_spendable(p_wallet earnest_private.wallet, p_amount numeric)
returns numeric
language plpgsql
as $$
declare
    v_spendable numeric;
begin
    select p_wallet.balance + coalesce(sum(p.change), 0) into v_spendable
    from pending_postings p
    where p.account_id = p_wallet.account_id and p.change < 0;

    if v_spendable < p_amount then
        perform refuse_overdraft(p_wallet, v_spendable, p_amount);
    end if;
    return p_amount;
end;
$$;

create or replace function earnest_private.refuse_overdraft(
    p_wallet earnest_private.wallet, p_spendable numeric, p_amount numeric
)
returns text
language sql
as $$
    select fail(
        'insufficient_funds', coalesce(p_wallet.user_ref, 'an erased user'),
        round(greatest(p_spendable, 0), p_wallet.decimals)::text, p_wallet.currency, p_amount::text
    );
$$;
