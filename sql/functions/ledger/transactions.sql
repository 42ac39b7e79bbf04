create or replace view earnest_private.described_transactions as
select
    t.id as serial,
    t.began_pending,
    t.public_id as id,
    t.kind::text,
    t.state::text,
    fu.user_ref as from_user,
    tu.user_ref as to_user,
    (select c.code from earnest_private.currencies c where c.id = t.currency_id) as currency,
    t.amount::numeric,
    (select coalesce(sum(r.amount), t.amount * 0) from earnest_private.ledger_transactions r
        where r.original_id = t.id and r.kind = 'refund') as refunded,
    (select o.public_id from earnest_private.ledger_transactions o where o.id = t.original_id) as original_id,
    t.clawback,
    t.reason,
    t.reference,
    (select m.memo from earnest_private.ledger_memos m where m.transaction_id = t.id) as memo,
    (select m.metadata from earnest_private.ledger_memos m where m.transaction_id = t.id) as metadata,
    t.actor,
    t.created_at,
    t.posted_at,
    t.voided_at,
    p.post_at,
    p.void_at
from earnest_private.ledger_transactions t
-- Joins, so that a filter by user looks its name up once, and not for each transaction.
left join earnest_private.wallet_accounts fa on fa.id = t.from_account_id
left join earnest_private.users fu on fu.id = fa.user_id
left join earnest_private.wallet_accounts ta on ta.id = t.to_account_id
left join earnest_private.users tu on tu.id = ta.user_id
left join earnest_private.pending_postings p on p.transaction_id = t.id;

create or replace view earnest.transactions as
select
    t.id, t.kind, t.state, t.from_user, t.to_user, t.currency, t.amount, t.refunded, t.original_id, t.clawback,
    t.reason, t.reference, t.memo, t.metadata, t.actor, t.created_at, t.posted_at, t.voided_at, t.post_at, t.void_at
from earnest_private.described_transactions t;

comment on view earnest.transactions is
    'Every transaction. from_user or to_user is null for a system account and for an erased user. A filter by user '
    'reads the whole ledger: statement and pending_transactions read only that user''s part.';

-- The answer that the transaction first got, whatever state it has reached since.
create or replace function earnest_private.replay_posting(p_public_id uuid)
returns earnest.posting
language plpgsql stable
as $$
declare
    v_posting earnest.posting;
begin
    select
        t.id, t.kind, case when t.began_pending then 'pending' else 'posted' end, t.from_user, t.to_user, t.currency,
        t.amount,
        (select e.balance_after from ledger_entries e
            where e.transaction_id = t.serial and e.balance_after is not null and not t.began_pending
            order by e.amount limit 1),
        t.created_at, true
    into v_posting
    from described_transactions t
    where t.id = p_public_id;
    return v_posting;
end;
$$;

create or replace function earnest_private.find_transaction(p_public_id uuid)
returns earnest_private.ledger_transactions
language plpgsql stable
as $$
declare
    v_transaction ledger_transactions;
begin
    select * into v_transaction from ledger_transactions t where t.public_id = p_public_id;
    if not found then
        perform refuse_unknown('unknown_transaction', 'id', p_public_id::text);
    end if;
    return v_transaction;
end;
$$;

-- Locks the transaction's users, which guards its state and its refunds, and only then reads that state.
create or replace function earnest_private.lock_transaction(p_public_id uuid)
returns earnest_private.ledger_transactions
language plpgsql
as $$
declare
    v_transaction ledger_transactions := find_transaction(p_public_id);
begin
    perform lock_with_successors(array(
        select a.user_id from wallet_accounts a
        where a.id = any (array[v_transaction.from_account_id, v_transaction.to_account_id])
    ));
    return find_transaction(p_public_id);
end;
$$;

-- The cursor of a list of transactions is the id of the last one on the page before.
create or replace function earnest_private.transaction_at_cursor(p_cursor text)
returns earnest_private.ledger_transactions
language plpgsql stable strict
as $$
begin
    return find_transaction(p_cursor::uuid);
exception when invalid_text_representation or sqlstate 'EA000' then
    return fail('invalid_cursor', p_cursor)::ledger_transactions;
end;
$$;

create or replace function earnest_private.describe_transactions(p_ids bigint[])
returns setof earnest.transactions
language sql stable
as $$
    select d.*
    from unnest(p_ids) with ordinality n (id, place)
    cross join lateral (
        select * from earnest.transactions v
        where v.id = (select t.public_id from ledger_transactions t where t.id = n.id)
        limit 1
    ) d
    order by n.place;
$$;
