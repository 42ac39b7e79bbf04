create or replace view earnest.withdrawal_policies as
select
    p.currency, p.provider, p.min_amount, p.daily_limit, p.fee, p.fee_percent, p.asset, p.rate, p.asset_decimals,
    p.min_account_age, p.auto_approve_below, p.daily_cap, p.quote_lasts
from earnest_private.withdrawal_policies p;

comment on view earnest.withdrawal_policies is 'The currencies that can be withdrawn, and on what terms.';

create or replace function earnest_private.find_withdrawal_policy(p_currency text)
returns earnest_private.withdrawal_policies
language plpgsql stable
as $$
declare
    v_policy withdrawal_policies;
begin
    select * into v_policy from withdrawal_policies p where p.currency = p_currency;
    if not found then
        perform fail('not_withdrawable', (find_currency(p_currency)).code);
    end if;
    return v_policy;
end;
$$;
