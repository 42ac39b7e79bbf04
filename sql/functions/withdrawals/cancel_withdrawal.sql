create or replace function earnest.cancel_withdrawal(id uuid)
returns earnest.withdrawals
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_request withdrawal_requests := lock_withdrawal(id);
begin
    if v_request.status = 'pending' then
        perform refund_withdrawal(v_request, 'cancelled', null);
        perform audit_case('withdrawal', id, v_request.user_id, 'pending', 'cancelled');
    elsif v_request.status <> 'cancelled' then
        perform fail('wrong_withdrawal_status', id::text, v_request.status::text, 'pending');
    end if;
    return describe_withdrawal(id);
end;
$$;

comment on function earnest.cancel_withdrawal is
    'Refunds a withdrawal that has not been approved. Repeating the call changes nothing.';
