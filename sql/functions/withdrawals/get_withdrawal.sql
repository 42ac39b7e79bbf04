create or replace function earnest.get_withdrawal(id uuid)
returns earnest.withdrawals
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return describe_withdrawal((find_withdrawal(id)).public_id);
end;
$$;

comment on function earnest.get_withdrawal is 'One withdrawal.';
