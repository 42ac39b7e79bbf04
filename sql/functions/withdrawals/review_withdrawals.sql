create or replace function earnest.approve_withdrawal(id uuid, version integer)
returns earnest.withdrawals
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_request withdrawal_requests := take_withdrawal(id, version, '{pending}');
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

create or replace function earnest.reject_withdrawal(id uuid, version integer, reason text default null)
returns earnest.withdrawals
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_reason text := checked_optional_name('reason', reason);
    v_request withdrawal_requests := take_withdrawal(id, version, '{pending, approved}');
begin
    update withdrawal_requests w set reviewer = actor(), decided_at = clock() where w.id = v_request.id;
    perform refund_withdrawal(v_request, 'rejected', v_reason);
    perform audit_case('withdrawal', id, v_request.user_id, v_request.status::text, 'rejected');
    return describe_withdrawal(id);
end;
$$;

comment on function earnest.reject_withdrawal is
    'Refunds a withdrawal that is pending, or approved but has not left. The user is told the reason.';

create or replace function earnest.review_withdrawals(reviews jsonb)
returns table (id uuid, status text, version integer)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_item jsonb;
    v_place bigint;
    v_done earnest.withdrawals;
    v_hint text;
begin
    perform require_batch('reviews', reviews);
    perform lock_holders(variadic array(
        select w.user_id from jsonb_array_elements(reviews) r
        join withdrawal_requests w on w.public_id = as_uuid(r ->> 'id')
    ));
    for v_item, v_place in select * from jsonb_array_elements(reviews) with ordinality loop
        v_item := checked_item(v_item, '{id, version, decision, reason}');
        id := uuid_field(v_item, 'id');
        version := whole_field(v_item, 'version', 1, 2000000000);
        v_done := case checked_choice('decision', text_field(v_item, 'decision'), 'approve', 'reject')
            when 'approve' then earnest.approve_withdrawal(id, version)
            else earnest.reject_withdrawal(id, version, text_field(v_item, 'reason'))
        end;
        return query select v_done.id, v_done.status, v_done.version;
    end loop;
exception when sqlstate 'EA000' then
    if v_place is null then
        raise;
    end if;
    get stacked diagnostics v_hint = pg_exception_hint;
    perform fail_item(v_place, sqlstate, sqlerrm, v_hint);
end;
$$;

comment on function earnest.review_withdrawals is
    'Decides many withdrawals, all or none: [{id, version, decision, reason}]. The decision is "approve" or "reject".';

create or replace function earnest_private.take_withdrawal(
    p_public_id uuid,
    p_version integer,
    p_statuses earnest_private.withdrawal_status[]
)
returns earnest_private.withdrawal_requests
language plpgsql
as $$
declare
    v_request withdrawal_requests := lock_withdrawal(p_public_id);
begin
    perform require_version('withdrawal', p_public_id, v_request.status::text, v_request.version, p_version);
    if v_request.status <> all (p_statuses) then
        perform fail(
            'wrong_withdrawal_status', p_public_id::text, v_request.status::text, array_to_string(p_statuses, ' or ')
        );
    end if;
    return v_request;
end;
$$;
