create or replace function earnest.list_held_referrals(cursor uuid default null, page_size integer default 100)
returns setof earnest.referrals
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_after bigint := referral_at_cursor(cursor);
begin
    return query
    select d.*
    from (
        select r.public_id from referrals r where r.status = 'held' and r.id > v_after
        order by r.id limit checked_page_size(page_size)
    ) r, describe_referral(r.public_id) d;
end;
$$;

comment on function earnest.list_held_referrals is
    'A page of the referrals that wait for a review, oldest first. The cursor is the last id of the page before.';
