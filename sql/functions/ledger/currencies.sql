create or replace view earnest.currencies as
select c.code, c.decimals, c.created_at
from earnest_private.currencies c;

comment on view earnest.currencies is 'Every currency.';

create or replace function earnest_private.find_currency(p_code text)
returns earnest_private.currencies
language plpgsql stable
as $$
declare
    v_currency currencies;
begin
    select * into v_currency from currencies c where c.code = p_code;
    if not found then
        perform refuse_unknown('unknown_currency', 'currency', p_code);
    end if;
    return v_currency;
end;
$$;

create or replace function earnest_private.refuse_amount(
    p_field text,
    p_amount numeric,
    p_currency text,
    p_decimals integer
)
returns numeric
language plpgsql
as $$
begin
    return case
        when p_amount is null or p_amount <= 0 or p_amount in ('NaN', 'Infinity')
            then fail('invalid_amount', p_field, p_amount::text)
        when p_amount <> round(p_amount, p_decimals)
            then fail('amount_too_precise', p_field, p_amount::text, p_decimals::text, p_currency)
        else fail('limit_exceeded', p_field || ' ' || left(p_amount::text, 50), '38 digits')
    end::numeric;
end;
$$;

-- The amount, written with exactly the currency's decimals. NaN sorts above every number, so the bound refuses it.
create or replace function earnest_private.checked_amount(
    p_field text,
    p_amount numeric,
    p_currency text,
    p_decimals integer
)
returns numeric
language sql
as $$
    select case
        when p_amount > 0 and p_amount < ('1e' || 38 - p_decimals)::numeric and min_scale(p_amount) <= p_decimals
            then round(p_amount, p_decimals)
        else refuse_amount(p_field, p_amount, p_currency, p_decimals)
    end;
$$;

create or replace function earnest_private.checked_money(
    p_field text,
    p_amount numeric,
    p_currency earnest_private.currencies
)
returns numeric
language sql
as $$
    select checked_amount(p_field, p_amount, p_currency.code, p_currency.decimals);
$$;

create or replace function earnest_private.checked_optional_money(
    p_field text,
    p_amount numeric,
    p_currency earnest_private.currencies
)
returns numeric
language sql
as $$
    select case when p_amount is not null then checked_money(p_field, p_amount, p_currency) end;
$$;
