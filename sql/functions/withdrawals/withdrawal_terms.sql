create or replace function earnest.withdrawal_terms(user_ref text)
returns table (
    currency text, spendable numeric, min_amount numeric, fee numeric, fee_percent numeric, asset text, rate numeric,
    daily_limit numeric, left_today numeric, day_ends_at timestamptz, opens_at timestamptz, pays_to text
)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_now timestamptz := clock();
begin
    return query
    select
        b.currency, b.spendable, p.min_amount, p.fee, p.fee_percent, coalesce(p.asset, b.currency),
        coalesce(p.rate, 1), p.daily_limit, p.daily_limit - least(d.used, p.daily_limit), d.ends_at,
        nullif(greatest(old_enough_at(v_user, p), v_now), v_now),
        case p.provider when 'crypto_pay' then 'telegram' when 'webhook' then 'destination' else 'any' end
    from earnest.balances(v_user.user_ref) b
    join withdrawal_policies p on p.currency = b.currency collate "C"
    cross join limit_day(v_user, p, v_now) d
    order by p.currency;
end;
$$;

comment on function earnest.withdrawal_terms is
    'What a user may withdraw of each currency. opens_at is when their account will be old enough. pays_to says what '
    'they need: a "telegram" account, a saved "destination", or "any".';
