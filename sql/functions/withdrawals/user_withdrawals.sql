create or replace function earnest.user_withdrawals(
    user_ref text,
    cursor uuid default null,
    page_size integer default 100
)
returns setof earnest.withdrawals
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_before withdrawal_requests := withdrawal_at_cursor(cursor);
    v_limit bigint := checked_page_size(page_size);
begin
    if v_before.user_id <> v_user.id then
        perform fail('invalid_cursor', cursor::text);
    end if;
    return query select d.* from withdrawals_before(v_user.id, v_before, v_limit) w, describe_withdrawal(w.public_id) d;
end;
$$;

comment on function earnest.user_withdrawals is
    'A page of a user''s withdrawals, newest first. The cursor is the last id of the page before.';

create or replace function earnest_private.withdrawals_before(
    p_user_id bigint,
    p_before earnest_private.withdrawal_requests,
    p_limit bigint
)
returns setof earnest_private.withdrawal_requests
language sql stable
as $$
    select * from withdrawal_requests w
    where w.user_id = p_user_id
        and (w.day_ends_at, w.id) < (coalesce(p_before.day_ends_at, 'infinity'), coalesce(p_before.id, 0))
    order by w.day_ends_at desc, w.id desc
    limit p_limit;
$$;
