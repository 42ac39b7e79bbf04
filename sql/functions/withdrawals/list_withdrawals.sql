create or replace function earnest.list_withdrawals(
    status text default 'pending',
    cursor uuid default null,
    page_size integer default 100
)
returns setof earnest.withdrawals
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_status withdrawal_status := checked_choice(
        'status', coalesce(status, 'pending'), variadic enum_range(null::withdrawal_status)::text[]
    )::withdrawal_status;
begin
    return query select d.* from withdrawal_page(v_status, cursor, page_size) w, describe_withdrawal(w.public_id) d;
end;
$$;

comment on function earnest.list_withdrawals is
    'A page of the withdrawals in one status, oldest first. The cursor is the last id of the page before.';

create or replace function earnest_private.withdrawal_page(
    p_status earnest_private.withdrawal_status,
    p_cursor uuid,
    p_page_size integer
)
returns setof earnest_private.withdrawal_requests
language plpgsql stable
as $$
declare
    v_after withdrawal_requests := withdrawal_at_cursor(p_cursor);
    v_limit bigint := checked_page_size(p_page_size);
begin
    return query
    select * from withdrawal_requests w
    where w.status = p_status
        and (w.requested_at, w.id) > (coalesce(v_after.requested_at, '-infinity'), coalesce(v_after.id, 0))
    order by w.requested_at, w.id
    limit v_limit;
end;
$$;

create or replace function earnest_private.withdrawal_at_cursor(p_cursor uuid)
returns earnest_private.withdrawal_requests
language plpgsql stable strict
as $$
begin
    return find_withdrawal(p_cursor);
exception when sqlstate 'EA000' then
    return fail('invalid_cursor', p_cursor::text)::withdrawal_requests;
end;
$$;
