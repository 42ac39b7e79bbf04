create or replace function earnest_private.reporting_zone()
returns text
language sql stable
as $$
    select (current_settings()).reporting_zone;
$$;

create or replace function earnest_private.reporting_day(p_time timestamptz)
returns date
language sql stable
as $$
    select (p_time at time zone reporting_zone())::date;
$$;

-- By default, the last 30 days.
create or replace function earnest_private.report_days(p_from date, p_to date, out first date, out last date)
language plpgsql stable
as $$
begin
    first := checked_date('from_date', p_from);
    last := coalesce(checked_date('to_date', p_to), greatest(reporting_day(clock()), first));
    first := coalesce(first, greatest(last - 29, '0001-01-03'));
    if last < first then
        perform fail('conflicting_arguments', 'to_date is before from_date');
    elsif last - first >= 3660 then
        perform fail('limit_exceeded', 'the span from from_date to to_date', '3,660 days');
    end if;
end;
$$;

create or replace function earnest_private.optional_currency(p_code text)
returns text
language sql stable
as $$
    select case when p_code is not null then (find_currency(p_code)).code end;
$$;
