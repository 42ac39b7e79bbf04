create or replace function earnest.list_referrals(
    user_ref text,
    cursor uuid default null,
    page_size integer default 100
)
returns setof earnest.referrals
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_after bigint := referral_at_cursor(cursor);
begin
    return query
    select d.*
    from (
        select r.public_id from referrals r
        where r.referrer_id = v_user.id and (r.referrer_id, r.id) > (v_user.id, v_after)
        order by r.id limit checked_page_size(page_size)
    ) r, describe_referral(r.public_id) d;
end;
$$;

comment on function earnest.list_referrals is
    'A page of the referrals that a user has made, oldest first. The cursor is the last id of the page before.';

create or replace function earnest_private.referral_at_cursor(p_cursor uuid)
returns bigint
language sql
as $$
    select case when p_cursor is null then 0 else coalesce(
        (select r.id from referrals r where r.public_id = p_cursor), fail('invalid_cursor', p_cursor::text)::bigint
    ) end;
$$;
