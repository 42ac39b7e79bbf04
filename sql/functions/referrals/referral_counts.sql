create or replace function earnest_private.tally_referral(p_referrer_id bigint, p_invited integer, p_active integer)
returns void
language plpgsql
as $$
begin
    insert into referral_tallies (referrer_id, invited, active) values (p_referrer_id, p_invited, p_active);
end;
$$;

create or replace function earnest_private.add_referral_tallies()
returns integer
language plpgsql
as $$
declare
    v_count integer;
begin
    with taken as (
        delete from referral_tallies t
        where t.ctid = any (array(
            select n.ctid from referral_tallies n order by n.referrer_id, n.id limit 5000 for update skip locked
        ))
        returning t.*
    ),
    added as (
        insert into referral_counts as c
        select t.referrer_id, sum(t.invited), sum(t.active) from taken t group by t.referrer_id order by t.referrer_id
        on conflict (referrer_id) do update
        set invited = c.invited + excluded.invited, active = c.active + excluded.active
    )
    select count(*) into v_count from taken;
    return v_count;
end;
$$;

create or replace view earnest_private.counted_referrals as
select c.referrer_id, c.invited, c.active from earnest_private.referral_counts c
union all
select t.referrer_id, t.invited::bigint, t.active::bigint from earnest_private.referral_tallies t;
