create or replace function earnest.statement(
    user_ref text,
    currency text default null,
    reason text default null,
    reference text default null,
    cursor text default null,
    page_size integer default 100
)
returns setof earnest.statement_line
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_currency_id smallint := case when currency is not null then (find_currency(currency)).id end;
    v_after ledger_entries := entry_at_cursor(v_user.id, cursor);
    v_limit bigint := checked_page_size(page_size);
begin
    return query
    select
        t.id, t.kind, t.state, t.currency, e.amount, e.balance_after, e.created_at,
        case when e.amount < 0 then t.to_user else t.from_user end,
        t.original_id, t.reason, t.reference, t.memo, t.metadata
    from (
        select e.*
        from wallet_accounts a
        cross join account_entries(
            a.id, reason, reference, coalesce(v_after.created_at, 'infinity'), coalesce(v_after.id, 0), v_limit
        ) e
        where a.user_id = v_user.id and (a.currency_id = v_currency_id) is not false
        order by e.created_at desc, e.id desc
        limit v_limit
    ) e
    cross join lateral (select * from described_transactions d where d.serial = e.transaction_id limit 1) t
    order by e.created_at desc, e.id desc;
end;
$$;

comment on function earnest.statement is
    'A page of what changed a user''s balance, newest first, with the balance after each change. The cursor is the '
    'last id of the page before.';

create or replace function earnest_private.account_entries(
    p_account_id integer,
    p_reason text,
    p_reference text,
    p_before timestamptz,
    p_before_id bigint,
    p_limit bigint
)
returns setof earnest_private.ledger_entries
language plpgsql stable
as $$
begin
    if p_reference is null then
        return query
        select * from ledger_entries e
        where e.account_id = p_account_id and (e.created_at, e.id) < (p_before, p_before_id)
            and (p_reason is null
                or p_reason = (select t.reason from ledger_transactions t where t.id = e.transaction_id))
        order by e.created_at desc, e.id desc
        limit p_limit;
    else
        -- A reference names a few transactions, so it is the shorter way in.
        return query
        select e.*
        from ledger_transactions t
        cross join lateral (select * from ledger_entries e where e.transaction_id = t.id offset 0) e
        where t.reference = p_reference and (p_reason is null or t.reason = p_reason)
            and p_account_id in (t.from_account_id, t.to_account_id)
            and e.account_id = p_account_id and (e.created_at, e.id) < (p_before, p_before_id)
        order by e.created_at desc, e.id desc
        limit p_limit;
    end if;
end;
$$;

create or replace function earnest_private.entry_at_cursor(p_user_id bigint, p_cursor text)
returns earnest_private.ledger_entries
language plpgsql stable strict
as $$
declare
    v_transaction ledger_transactions := transaction_at_cursor(p_cursor);
    v_entry ledger_entries;
begin
    select * into v_entry from ledger_entries e
    where e.transaction_id = v_transaction.id
        and p_user_id = (select a.user_id from wallet_accounts a where a.id = e.account_id);
    if not found then
        perform fail('invalid_cursor', p_cursor);
    end if;
    return v_entry;
end;
$$;
