create or replace function earnest.approve_withdrawal(id uuid, version integer)
returns earnest.withdrawals
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_request withdrawal_requests := lock_withdrawal_for_review(id, version, '{pending}');
begin
    perform require_good_standing(u.id, u.user_ref) from users u where u.id = v_request.user_id;
    update withdrawal_requests w
    set status = 'approved', version = w.version + 1, reviewer = actor(), decided_at = clock()
    where w.id = v_request.id
    returning * into v_request;

    perform queue_payout(v_request);
    perform audit_case('withdrawal', id, v_request.user_id, 'pending', 'approved');
    perform announce_withdrawal('withdrawal.approved', v_request, 'withdrawal_approved');
    return describe_withdrawal(id);
end;
$$;

comment on function earnest.approve_withdrawal is
    'Lets a pending withdrawal be paid. The version is the one that the reviewer saw.';
