create or replace function earnest.money_by_day(
    from_date date default null,
    to_date date default null,
    currency text default null
)
returns setof earnest.daily_money
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_span record := report_days(from_date, to_date);
    v_code text := optional_currency(currency);
begin
    return query
    select * from earnest.daily_money d
    where d.date between v_span.first and v_span.last and (d.currency = v_code) is not false
    order by d.date, d.currency;
end;
$$;

comment on function earnest.money_by_day is 'daily_money between two days, by default the last 30.';
