-- The rows that post() would write for a batch, in one statement. The caller has locked the users.
-- It judges nothing. If any item is refused, repeats a key, or has a memo or a timer, it writes nothing and returns
-- null, and post() takes the batch item by item.
create or replace function earnest_private.post_plain_grants(p_grants jsonb)
returns earnest.posting[]
language plpgsql
as $$
declare
    v_actor text := actor();
    v_ids bigint[];
    v_postings earnest.posting[];
begin
    with items as materialized (
        select
            g.place, w.*, entry_time(w.wallet, w.wallet) as created_at,
            nextval('ledger_transactions_id_seq') as id,
            digest('caller', checked_name('idempotency_key', f.key)) as public_id,
            checked_amount('amount', f.amount, (w.wallet).currency, (w.wallet).decimals) as amount,
            checked_optional_name('reason', f.reason) as reason,
            checked_optional_name('reference', f.reference) as reference
        from jsonb_array_elements(p_grants) with ordinality g (item, place)
        cross join lateral (
            select
                text_field(g.item, 'user') as user_ref, text_field(g.item, 'currency') as currency,
                number_field(g.item, 'amount') as amount, text_field(g.item, 'idempotency_key') as key,
                text_field(g.item, 'reason') as reason, text_field(g.item, 'reference') as reference
            where g.item - '{user, currency, amount, idempotency_key, reason, reference}'::text[] = '{}'
        ) f
        cross join lateral (
            select coalesce(
                (select o from wallet_of(u.id, u.user_ref, false, f.currency) o), open_wallet(u, f.currency)
            ) as wallet
            from users u
            where u.user_ref = f.user_ref and is_held(u) and u.suspended_at is null
        ) w
    ), grants as materialized (
        select
            i.id, i.public_id, i.amount, i.reason, i.reference, (i.wallet).user_ref, (i.wallet).currency,
            (i.wallet).currency_id, system_account_id((i.wallet).currency_id, 'funding') as funding_id,
            (i.wallet).account_id, (i.wallet).balance + sum(i.amount) over so_far as balance,
            max(i.created_at) over so_far as created_at
        from items i
        where (select count(*) from items) = jsonb_array_length(p_grants)
        window so_far as (partition by (i.wallet).account_id order by i.place rows unbounded preceding)
        order by i.place
    ), transactions as (
        insert into ledger_transactions (
            id, public_id, kind, state, currency_id, from_account_id, to_account_id, amount, began_pending, clawback,
            created_at, posted_at, actor, reason, reference
        )
        overriding system value
        select
            g.id, g.public_id, 'grant', 'posted', g.currency_id, g.funding_id, g.account_id, g.amount, false, false,
            g.created_at, g.created_at, v_actor, g.reason, g.reference
        from grants g
    ), entries as (
        insert into ledger_entries (transaction_id, created_at, account_id, amount, balance_after)
        select g.id, g.created_at, e.*
        from grants g, entries_of(g.funding_id, null, g.account_id, g.balance - g.amount, g.amount) e
    )
    select array_agg(g.id), array_agg(row(
        g.public_id, 'grant', 'posted', null, g.user_ref, g.currency, g.amount, g.balance, g.created_at, false
    )::earnest.posting)
    into v_ids, v_postings
    from grants g;

    if may_have_subscribers() then
        perform announce_transaction(id) from unnest(v_ids) id;
    end if;
    return v_postings;
exception when sqlstate 'EA000' or unique_violation or invalid_parameter_value then
    return null;
end;
$$;
