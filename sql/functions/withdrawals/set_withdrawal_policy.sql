create or replace function earnest.set_withdrawal_policy(
    currency text,
    min_amount numeric default null,
    daily_limit numeric default null,
    fee numeric default null,
    fee_percent numeric default null,
    asset text default null,
    rate numeric default null,
    asset_decimals integer default null,
    min_account_age interval default null,
    auto_approve_below numeric default null,
    provider text default null,
    daily_cap numeric default null,
    quote_lasts interval default null,
    clear text[] default null
)
returns earnest.withdrawal_policies
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_currency currencies := find_currency(currency);
    v_old withdrawal_policies;
    v_new withdrawal_policies;
begin
    -- A first policy has no row of its own to take turns on.
    perform from payout_providers p where p.provider = 'webhook' for no key update;
    select * into v_old from withdrawal_policies p where p.currency = v_currency.code for update;
    v_new := edited(
        v_old,
        jsonb_build_object(
            'currency', v_currency.code, 'provider', coalesce(provider, v_old.provider, 'manual'),
            'quote_lasts', coalesce(quote_lasts, v_old.quote_lasts, '10 minutes'), 'min_amount', min_amount,
            'daily_limit', daily_limit, 'fee', fee, 'fee_percent', fee_percent, 'asset', asset, 'rate', rate,
            'asset_decimals', asset_decimals, 'min_account_age', min_account_age, 'daily_cap', daily_cap,
            'auto_approve_below', auto_approve_below
        ),
        clear,
        '{min_amount, daily_limit, fee, fee_percent, asset, rate, asset_decimals, min_account_age, auto_approve_below,
            daily_cap}'
    );
    -- The old asset's rate would pay the new one at the wrong price.
    if v_new.asset is distinct from v_old.asset then
        v_new.rate := rate;
        v_new.asset_decimals := asset_decimals;
    end if;
    v_new := checked_withdrawal_policy(v_new, v_currency);

    insert into withdrawal_policies select (v_new).*
    on conflict on constraint withdrawal_policies_pkey do update
    set (
        provider, min_amount, daily_limit, fee, fee_percent, asset, rate, asset_decimals, min_account_age,
        auto_approve_below, daily_cap, quote_lasts
    ) = (
        v_new.provider, v_new.min_amount, v_new.daily_limit, v_new.fee, v_new.fee_percent, v_new.asset, v_new.rate,
        v_new.asset_decimals, v_new.min_account_age, v_new.auto_approve_below, v_new.daily_cap, v_new.quote_lasts
    );
    perform open_system_accounts(v_currency, '{withdrawing, paid_out, fees}');
    perform wake_payouts(v_currency.code) where v_new.daily_cap is distinct from v_old.daily_cap;
    return (select p from earnest.withdrawal_policies p where p.currency = v_currency.code);
end;
$$;

comment on function earnest.set_withdrawal_policy is
    'Lets a currency be withdrawn. It changes what the call gives, and removes what clear names. One unit pays rate '
    'units of the asset. daily_limit is for each user, and daily_cap for all payouts together. The provider is '
    '"manual", "crypto_pay" or "webhook". By default every request is reviewed, and paid by hand.';

create or replace function earnest_private.checked_withdrawal_policy(
    p_policy earnest_private.withdrawal_policies,
    p_currency earnest_private.currencies
)
returns earnest_private.withdrawal_policies
language plpgsql
as $$
declare
    v_policy withdrawal_policies := p_policy;
begin
    v_policy.provider := checked_provider(v_policy.provider);
    v_policy.min_amount := checked_optional_money('min_amount', nullif(v_policy.min_amount, 0), p_currency);
    v_policy.daily_limit := checked_optional_money('daily_limit', v_policy.daily_limit, p_currency);
    v_policy.daily_cap := checked_optional_money('daily_cap', v_policy.daily_cap, p_currency);
    v_policy.fee := checked_optional_money('fee', nullif(v_policy.fee, 0), p_currency);
    v_policy.auto_approve_below := checked_optional_money(
        'auto_approve_below', nullif(v_policy.auto_approve_below, 0), p_currency
    );
    v_policy.asset := checked_optional_name('asset', v_policy.asset);
    v_policy.rate := case when v_policy.rate is not null
        then trim_scale(checked_amount('rate', v_policy.rate, 'a rate', 24)) end;
    v_policy.min_account_age := checked_wait('min_account_age', v_policy.min_account_age);
    v_policy.quote_lasts := checked_duration('quote_lasts', v_policy.quote_lasts);
    perform checked_range('quote_lasts, in seconds,', extract(epoch from v_policy.quote_lasts)::bigint, 1, 86400);
    perform checked_range('asset_decimals', v_policy.asset_decimals, 0, 30) where v_policy.asset_decimals is not null;

    if v_policy.fee_percent < 0 or v_policy.fee_percent >= 100 or scale(v_policy.fee_percent) > 10 then
        perform fail(
            'invalid_argument', 'fee_percent', 'from 0 to under 100, in 10 decimals', v_policy.fee_percent::text
        );
    elsif num_nulls(v_policy.asset, v_policy.rate) = 1
        or (v_policy.provider = 'crypto_pay' and v_policy.asset is null) then
        perform fail('missing_argument', 'each of asset and rate');
    elsif v_policy.min_amount > least(v_policy.daily_limit, v_policy.daily_cap) then
        perform fail('conflicting_arguments', 'min_amount is above daily_limit or daily_cap, so nothing could leave');
    elsif v_policy.provider = 'webhook' and (payer()).id is null then
        perform fail('no_payer');
    elsif v_policy.provider = 'crypto_pay' then
        -- The fewest that any of its assets is known to have. It might round a finer amount by itself.
        v_policy.asset_decimals := coalesce(v_policy.asset_decimals, 6);
    end if;
    return v_policy;
end;
$$;
