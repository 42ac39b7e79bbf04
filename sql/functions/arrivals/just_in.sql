create or replace function earnest.just_in(user_ref text)
returns setof earnest.arrival_reactions
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_since timestamptz := clock() - interval '3 hours';
begin
    -- From the day before as well: what arrived at 23:30 is still just in at 00:30.
    return query
    select * from earnest.arrival_reactions r
    where r.user_ref = v_user.user_ref and r.local_date >= local_day(v_user, v_since) - 1 and r.arrived_at > v_since
    order by r.arrived_at desc, r.kind;
end;
$$;

comment on function earnest.just_in is
    'A user''s reactions whose sample arrived in the last three hours, newest first.';
