create or replace function earnest.system_balances(currency text)
returns table (account text, balance numeric)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_currency currencies := find_currency(currency);
begin
    return query
    select b.account, b.balance from earnest.wallet_account_balances b
    where b.currency = v_currency.code and b.account <> 'user'
    order by b.account;
end;
$$;

comment on function earnest.system_balances is
    'A currency''s funding, opening and redemption accounts and, once it has had a withdrawal policy, withdrawing, '
    'paid_out and fees. Users together hold the negative of their sum.';
