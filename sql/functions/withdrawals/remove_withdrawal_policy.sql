create or replace function earnest.remove_withdrawal_policy(currency text)
returns earnest.withdrawal_policies
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_code text := (find_withdrawal_policy(currency)).currency;
    v_removed earnest.withdrawal_policies := (select p from earnest.withdrawal_policies p where p.currency = v_code);
begin
    delete from withdrawal_policies p where p.currency = v_code;
    perform wake_payouts(v_code);
    return v_removed;
end;
$$;

comment on function earnest.remove_withdrawal_policy is
    'Stops new withdrawals of a currency, and returns the policy that it had. Those already requested go on, with no '
    'daily cap.';
