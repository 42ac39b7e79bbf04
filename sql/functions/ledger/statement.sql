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
declare
    v_entry record;
    v_seen bigint := 0;
    v_wanted bigint := p_limit;
    v_reach bigint := 16;
    v_ids bigint[];
begin
    if p_reason is null and p_reference is null then
        return query
        select * from ledger_entries e
        where e.account_id = p_account_id and (e.created_at, e.id) < (p_before, p_before_id)
        order by e.created_at desc, e.id desc
        limit p_limit;
        return;
    end if;

    -- A reference may name one order or a whole campaign, and an account have ten entries or a million. So this walks
    -- the account, and goes over to the other index once that proves the shorter way.
    for v_entry in
        select e, e.created_at, e.id,
            (select is_labelled(t, p_reason, p_reference) from ledger_transactions t where t.id = e.transaction_id)
        from ledger_entries e
        where e.account_id = p_account_id and (e.created_at, e.id) < (p_before, p_before_id)
        order by e.created_at desc, e.id desc
    loop
        if v_entry.is_labelled then
            return next v_entry.e;
            v_wanted := v_wanted - 1;
            exit when v_wanted = 0;
        end if;
        v_seen := v_seen + 1;
        continue when v_seen < v_reach;

        v_reach := 4 * v_reach;
        v_ids := first_labelled(p_reason, p_reference, v_reach);
        if cardinality(v_ids) < v_reach then
            return query
            select e.*
            from ledger_transactions t
            cross join lateral (select * from ledger_entries e where e.transaction_id = t.id offset 0) e
            where t.id = any (v_ids) and is_labelled(t, p_reason, p_reference)
                and p_account_id in (t.from_account_id, t.to_account_id)
                and e.account_id = p_account_id and (e.created_at, e.id) < (v_entry.created_at, v_entry.id)
            order by e.created_at desc, e.id desc
            limit v_wanted;
            return;
        end if;
    end loop;
end;
$$;

create or replace function earnest_private.is_labelled(
    t earnest_private.ledger_transactions,
    p_reason text,
    p_reference text
)
returns boolean
language sql immutable
as $$
    select (p_reason is null or t.reason = p_reason) and (p_reference is null or t.reference = p_reference);
$$;

-- By one index alone, so that it reads no more than it returns.
create or replace function earnest_private.first_labelled(p_reason text, p_reference text, p_limit bigint)
returns bigint[]
language plpgsql stable
as $$
begin
    if p_reference is null then
        return array(select t.id from ledger_transactions t where t.reason = p_reason limit p_limit);
    end if;
    return array(select t.id from ledger_transactions t where t.reference = p_reference limit p_limit);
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
