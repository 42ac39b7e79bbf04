create or replace function earnest.create_currency(code text, decimals integer)
returns earnest.currencies
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_code text := checked_name('code', code);
    v_decimals integer := checked_range('decimals', decimals, 0, 30)::integer;
    v_currency currencies;
begin
    -- Looking first keeps a script that runs at every start from using up the small ids.
    insert into currencies (code, decimals, created_at)
    select v_code, v_decimals, clock()
    where not exists (select from currencies c where c.code = v_code)
    on conflict on constraint uq_currencies_code do nothing
    returning * into v_currency;

    if found then
        perform open_system_accounts(v_currency, '{funding, redemption, opening}');
    else
        v_currency := find_currency(v_code);
        if v_currency.decimals <> v_decimals then
            perform fail('currency_exists', v_code, v_currency.decimals::text);
        end if;
    end if;
    return (select c from earnest.currencies c where c.code = v_code);
end;
$$;

comment on function earnest.create_currency is
    'Creates a currency whose amounts have up to that many decimals (0 to 30). Repeating the call changes nothing.';
