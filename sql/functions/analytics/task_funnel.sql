create or replace function earnest.task_funnel(from_date date default null, to_date date default null)
returns table (
    task text, started bigint, submitted bigint, completed bigint, failed bigint, expired bigint, currency text,
    cost numeric
)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_span record := report_days(from_date, to_date);
begin
    return query
    select
        d.task, sum(d.started)::bigint, sum(d.submitted)::bigint, sum(d.completed)::bigint, sum(d.failed)::bigint,
        sum(d.expired)::bigint, d.currency, sum(d.cost)
    from earnest.daily_tasks d
    where d.date between v_span.first and v_span.last
    group by d.task, d.currency
    order by d.task;
end;
$$;

comment on function earnest.task_funnel is 'daily_tasks added up between two days, by default the last 30.';
