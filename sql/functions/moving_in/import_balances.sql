create or replace function earnest.import_balances(balances jsonb)
returns table (
    currency text,
    added integer,
    present integer,
    empty integer,
    erased integer,
    amount_added numeric,
    amount_present numeric
)
language sql security definer set search_path = earnest_private, pg_temp
as $$
    select
        c.code, count_of(b.outcomes, 'added'), count_of(b.outcomes, 'present'), count_of(b.outcomes, 'empty'),
        count_of(b.outcomes, 'erased'), round(b.added, c.decimals), round(b.present, c.decimals)
    from (
        select i.item ->> 'currency' as code, array_agg(i.outcome) as outcomes,
            coalesce(sum(number_field(i.item, 'amount')) filter (where i.outcome = 'added'), 0) as added,
            coalesce(sum(number_field(i.item, 'amount')) filter (where i.outcome = 'present'), 0) as present
        from rows from (unnest(import_items('balances', balances, null)), jsonb_array_elements(balances))
            i (outcome, item)
        group by 1
    ) b
    cross join find_currency(b.code) c
    order by c.code;
$$;

comment on function earnest.import_balances is
    'Moves in up to 10,000 opening balances, all or none, with no event: {user, currency, amount}. A user has one in '
    'each currency. It returns the counts and sums of each currency.';

create or replace function earnest_private.import_balance(p_item jsonb)
returns text
language plpgsql
as $$
declare
    v_item jsonb := checked_item(p_item, '{user, currency, amount}');
    v_currency currencies := find_currency(text_field(v_item, 'currency'));
    v_amount numeric := coalesce(number_field(v_item, 'amount'), fail('missing_argument', 'amount')::numeric);
    v_user users := user_field(v_item, 'user');
    v_stored numeric;
    v_wallet wallet;
begin
    if v_user.id is null then
        return 'erased';
    elsif v_amount < 0 then
        perform fail('imported_debt', v_user.user_ref, v_amount::text);
    end if;

    select (select t.amount from ledger_transactions t where t.id = a.opening_transaction_id) into v_stored
    from wallet_accounts a where a.user_id = v_user.id and a.currency = v_currency.code;
    if v_stored = v_amount then
        return 'present';
    elsif v_stored is not null then
        perform fail(
            'import_conflict', 'opening balance in ' || v_currency.code, v_user.user_ref, v_stored::text, v_amount::text
        );
    elsif v_amount = 0 then
        return 'empty';
    end if;

    v_wallet := open_wallet(v_user, v_currency.code);
    -- A suspension stops a user from gaining, and this they had already.
    v_wallet.suspended := false;
    perform mark_opening(v_wallet, post(
        'opening_balance', 'moving_in', v_wallet.account_id::text, system_wallet(v_wallet, 'opening'), v_wallet,
        v_amount, p_announce => false
    ));
    return 'added';
end;
$$;
