create or replace function earnest.reject_withdrawal(id uuid, version integer, reason text default null)
returns earnest.withdrawals
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_reason text := checked_optional_name('reason', reason);
    v_request withdrawal_requests := lock_withdrawal_for_review(id, version, '{pending, approved}');
begin
    update withdrawal_requests w set reviewer = actor(), decided_at = clock() where w.id = v_request.id;
    perform refund_withdrawal(v_request, 'rejected', v_reason);
    perform audit_case('withdrawal', id, v_request.user_id, v_request.status::text, 'rejected');
    return describe_withdrawal(id);
end;
$$;

comment on function earnest.reject_withdrawal is
    'Refunds a withdrawal that is pending, or approved but has not left. The user is told the reason.';
