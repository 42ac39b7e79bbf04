create or replace function earnest_private.is_pending(p_pending boolean, p_post_at timestamptz, p_void_at timestamptz)
returns boolean
language sql
as $$
    select case
        when coalesce(p_post_at, p_void_at) is null then p_pending is true
        else checked_timer(p_pending, p_post_at, p_void_at)
    end;
$$;

create or replace function earnest_private.checked_timer(
    p_pending boolean,
    p_post_at timestamptz,
    p_void_at timestamptz
)
returns boolean
language plpgsql
as $$
begin
    if p_post_at is not null and p_void_at is not null then
        perform fail('conflicting_arguments', 'a transaction has a post_at or a void_at, not both');
    elsif not p_pending then
        perform fail('conflicting_arguments', 'only a pending transaction has a post_at or a void_at');
    end if;
    return true;
end;
$$;

-- A repeat must ask for the same ending, but may name another time for it: callers compute that from their clock.
create or replace function earnest_private.hold_pending(
    p_posting earnest.posting,
    p_key text,
    p_wallet earnest_private.wallet,
    p_change numeric,
    p_post_at timestamptz,
    p_void_at timestamptz
)
returns void
language plpgsql
as $$
declare
    v_id bigint := (find_transaction(p_posting.id)).id;
begin
    if not p_posting.replayed then
        insert into pending_postings (transaction_id, user_id, account_id, change, post_at, void_at, available_at)
        values (
            v_id, p_wallet.user_id, p_wallet.account_id, p_change,
            checked_time('post_at', p_post_at), checked_time('void_at', p_void_at), coalesce(p_post_at, p_void_at)
        );
    elsif exists (
        select from pending_postings p
        where p.transaction_id = v_id
            and (p.post_at is null, p.void_at is null) <> (p_post_at is null, p_void_at is null)
    ) then
        perform fail('idempotency_mismatch', p_key);
    end if;
end;
$$;

-- Ends the pending state of a locked transaction, and of the refunds that were made of it meanwhile.
create or replace function earnest_private.settle_pending(
    p_transaction earnest_private.ledger_transactions,
    p_state earnest_private.transaction_state
)
returns earnest.posting
language plpgsql
as $$
declare
    v_pending pending_postings;
    v_wallet wallet;
    v_posting earnest.posting := replay_posting(p_transaction.public_id);
begin
    delete from pending_postings p where p.transaction_id = p_transaction.id returning * into v_pending;
    if not found then
        perform fail('not_pending', p_transaction.public_id::text, case p_transaction.state
            when 'pending' then 'a refund, which is settled with its original' else p_transaction.state::text end);
    end if;

    if p_state = 'voided' then
        update ledger_transactions t set state = 'voided', voided_at = clock()
        where t.id = any (array(select f.id from with_refunds(p_transaction.id) f));
    else
        v_wallet := reopen_wallet(v_pending.account_id);
        perform require_postable(p_transaction.public_id, v_pending, v_wallet);
        perform write_pending_entries(p_transaction.id, v_wallet);
        v_posting.balance := round(v_wallet.balance + v_pending.change, v_wallet.decimals);
        perform carry_debts(v_wallet.user_id) where is_erased(v_wallet);
    end if;

    perform announce_transaction(t.id) from with_refunds(p_transaction.id) t where may_have_subscribers();
    v_posting.state := p_state::text;
    v_posting.replayed := false;
    return v_posting;
end;
$$;

create or replace function earnest_private.with_refunds(p_transaction_id bigint)
returns setof earnest_private.ledger_transactions
language sql stable
as $$
    select * from ledger_transactions t where t.id = p_transaction_id
    union all
    select * from ledger_transactions t where t.original_id = p_transaction_id and t.kind = 'refund';
$$;

create or replace function earnest_private.require_postable(
    p_public_id uuid,
    p_pending earnest_private.pending_postings,
    p_wallet earnest_private.wallet
)
returns void
language plpgsql
as $$
begin
    if p_pending.void_at <= clock() then
        perform fail('pending_expired', p_public_id::text, rfc3339(p_pending.void_at));
    elsif p_pending.change > 0 and p_wallet.suspended then
        perform fail('user_suspended', coalesce(p_wallet.user_ref, 'an erased user'));
    -- Only a clawback can have taken what the spend had reserved.
    elsif p_pending.change < 0 and p_wallet.balance < -p_pending.change then
        perform refuse_overdraft(p_wallet, p_wallet.balance, -p_pending.change);
    end if;
end;
$$;

-- What the user receives comes first, so that their running balance never dips below its final value.
create or replace function earnest_private.write_pending_entries(
    p_transaction_id bigint,
    p_wallet earnest_private.wallet
)
returns void
language plpgsql
as $$
declare
    v_now timestamptz := entry_time(p_wallet, p_wallet);
    v_part ledger_transactions;
begin
    for v_part in
        select * from with_refunds(p_transaction_id) t order by t.from_account_id = p_wallet.account_id, t.id
    loop
        update ledger_transactions t set state = 'posted', posted_at = v_now where t.id = v_part.id;
        insert into ledger_entries (transaction_id, created_at, account_id, amount, balance_after)
        select v_part.id, v_now, e.*
        from reopen_wallet(v_part.from_account_id) f, reopen_wallet(v_part.to_account_id) t,
            entries_of(f.account_id, f.balance, t.account_id, t.balance, v_part.amount) e;
    end loop;
end;
$$;
