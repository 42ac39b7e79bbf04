create or replace function earnest.quote_withdrawal(user_ref text, currency text, amount numeric)
returns earnest.withdrawal_quote
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := lock_user(user_ref);
    v_policy withdrawal_policies := find_withdrawal_policy(currency);
    v_wallet wallet := open_wallet(v_user, currency);
    v_now timestamptz := clock();
    v withdrawal_quotes := price_withdrawal(v_policy, amount, v_wallet.decimals);
begin
    perform require_eligible(v_user, v_policy, v.amount, v_now), checked_spendable(v_wallet, v.amount);

    if v.provider = 'crypto_pay' then
        v.telegram_id := coalesce(v_user.telegram_id, fail('no_telegram_id', user_ref)::bigint);
        v.destination := 'Telegram …' || right(v.telegram_id::text, 3);
    else
        select d.id, d.masked into v.destination_id, v.destination
        from payout_destinations d where d.user_id = v_user.id and d.replaced_at is null;
        if not found and v.provider <> 'manual' then
            perform fail('no_destination', user_ref);
        end if;
    end if;

    v.id := gen_random_uuid();
    v.user_id := v_user.id;
    v.expires_at := v_now + v_policy.quote_lasts;
    insert into withdrawal_quotes select (v).*;
    return row(
        v.id, user_ref, v.currency, v.amount, v.fee, v.asset, v.rate, v.payout_amount, v.destination, v.expires_at
    )::earnest.withdrawal_quote;
end;
$$;

comment on function earnest.quote_withdrawal is
    'Fixes the fee, which is part of the amount, the rate and the destination of one withdrawal, until expires_at. It '
    'holds no money.';

-- The fee is rounded down to the currency's decimals, and the payout down to the asset's. The quote shows both.
create or replace function earnest_private.price_withdrawal(
    p_policy earnest_private.withdrawal_policies,
    p_amount numeric,
    p_decimals integer
)
returns earnest_private.withdrawal_quotes
language plpgsql
as $$
declare
    v withdrawal_quotes;
begin
    v.provider := p_policy.provider;
    v.currency := p_policy.currency;
    v.amount := checked_amount('amount', p_amount, v.currency, p_decimals);
    v.fee := trunc(coalesce(p_policy.fee, 0) + coalesce(v.amount * p_policy.fee_percent * 0.01, 0), p_decimals);
    v.asset := coalesce(p_policy.asset, v.currency);
    v.rate := coalesce(p_policy.rate, 1);
    v.payout_amount := (v.amount - v.fee) * v.rate;
    v.payout_amount := coalesce(trunc(v.payout_amount, p_policy.asset_decimals), v.payout_amount);

    if v.amount < p_policy.min_amount then
        perform fail('below_minimum', v.amount::text, v.currency, 'the minimum is ' || p_policy.min_amount);
    elsif v.payout_amount <= 0 then
        perform fail('below_minimum', v.amount::text, v.currency, format('after a fee of %s, it pays nothing', v.fee));
    elsif v.amount > p_policy.daily_cap then
        perform fail('above_daily_cap', v.amount::text, v.currency);
    end if;
    return v;
end;
$$;

create or replace function earnest_private.clean_up_quotes()
returns integer
language sql
as $$
    -- A quote lasts a day at most, so none still names such a destination.
    select delete_old('withdrawal_quotes', 'expires_at < $1', '24 hours')
        + delete_old('payout_destinations', 'replaced_at < $1 and not was_used', '48 hours');
$$;
