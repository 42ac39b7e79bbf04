create or replace function earnest.referral_funnel(from_date date default null, to_date date default null)
returns table (referred bigint, qualified bigint, activated bigint, held bigint, rejected bigint)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_span record := report_days(from_date, to_date);
begin
    return query
    select
        coalesce(sum(d.referred), 0), coalesce(sum(d.qualified), 0), coalesce(sum(d.activated), 0),
        coalesce(sum(d.held), 0), coalesce(sum(d.rejected), 0)
    from earnest.daily_referrals d
    where d.date between v_span.first and v_span.last;
end;
$$;

comment on function earnest.referral_funnel is 'daily_referrals added up between two days, by default the last 30.';
