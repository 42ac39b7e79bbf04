create or replace function earnest.quote_withdrawal(user_ref text, currency text, amount numeric)
returns earnest.withdrawal_quote
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := lock_user(user_ref);
    v_policy withdrawal_policies := find_withdrawal_policy(currency);
    v_wallet wallet := open_wallet(v_user, currency);
    v_now timestamptz := clock();
    v_quote withdrawal_quotes := price_withdrawal(v_policy, amount, v_wallet.decimals);
begin
    perform require_eligible(v_user, v_policy, v_quote.amount, v_now), checked_spendable(v_wallet, v_quote.amount);

    if v_quote.provider = 'crypto_pay' then
        v_quote.telegram_id := coalesce(v_user.telegram_id, fail('no_telegram_id', user_ref)::bigint);
        v_quote.destination := 'Telegram …' || right(v_quote.telegram_id::text, 3);
    else
        select d.id, d.masked into v_quote.destination_id, v_quote.destination
        from payout_destinations d where d.user_id = v_user.id and d.replaced_at is null;
        if not found and v_quote.provider <> 'manual' then
            perform fail('no_destination', user_ref);
        end if;
    end if;

    v_quote.id := gen_random_uuid();
    v_quote.user_id := v_user.id;
    v_quote.expires_at := v_now + v_policy.quote_lasts;
    insert into withdrawal_quotes select (v_quote).*;
    return row(
        v_quote.id, user_ref, v_quote.currency, v_quote.amount, v_quote.fee, v_quote.asset, v_quote.rate,
        v_quote.payout_amount, v_quote.destination, v_quote.expires_at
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
    v_quote withdrawal_quotes;
begin
    v_quote.provider := p_policy.provider;
    v_quote.currency := p_policy.currency;
    v_quote.amount := checked_amount('amount', p_amount, v_quote.currency, p_decimals);
    v_quote.fee := trunc(
        coalesce(p_policy.fee, 0) + coalesce(v_quote.amount * p_policy.fee_percent * 0.01, 0), p_decimals
    );
    v_quote.asset := coalesce(p_policy.asset, v_quote.currency);
    v_quote.rate := coalesce(p_policy.rate, 1);
    v_quote.payout_amount := (v_quote.amount - v_quote.fee) * v_quote.rate;
    v_quote.payout_amount := coalesce(trunc(v_quote.payout_amount, p_policy.asset_decimals), v_quote.payout_amount);

    if v_quote.amount < p_policy.min_amount then
        perform fail('below_minimum', v_quote.amount::text, v_quote.currency, 'the minimum is ' || p_policy.min_amount);
    elsif v_quote.payout_amount <= 0 then
        perform fail(
            'below_minimum', v_quote.amount::text, v_quote.currency,
            format('after a fee of %s, it pays nothing', v_quote.fee)
        );
    elsif v_quote.amount > p_policy.daily_cap then
        perform fail('above_daily_cap', v_quote.amount::text, v_quote.currency);
    end if;
    return v_quote;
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
