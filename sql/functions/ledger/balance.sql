create or replace function earnest.balance(user_ref text, currency text, as_of timestamptz default null)
returns numeric
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_currency currencies := find_currency(currency);
begin
    return round(coalesce((
        select e.balance_after
        from ledger_entries e
        where e.created_at <= coalesce(as_of, 'infinity') and e.account_id = (
            select a.id from wallet_accounts a where a.user_id = v_user.id and a.currency = v_currency.code
        )
        order by e.created_at desc, e.id desc
        limit 1
    ), 0), v_currency.decimals);
end;
$$;

comment on function earnest.balance is 'What a user holds now, or held at as_of. Negative after a clawback: a debt.';
