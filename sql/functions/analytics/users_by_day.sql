create or replace function earnest.users_by_day(from_date date default null, to_date date default null)
returns setof earnest.daily_users
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_span record := report_days(from_date, to_date);
begin
    return query
    select v_span.first + n, coalesce(d.active_users, 0), coalesce(d.new_users, 0)
    from generate_series(0, v_span.last - v_span.first) n
    left join lateral (select * from analytics_days d where d.date = v_span.first + n limit 1) d on true
    order by n;
end;
$$;

comment on function earnest.users_by_day is 'daily_users for every day between two, by default the last 30.';
