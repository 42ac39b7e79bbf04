create or replace function earnest.issued_by_source(from_date date default null, to_date date default null)
returns table (currency text, source text, postings bigint, issued numeric, taken_back numeric)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_span record := report_days(from_date, to_date);
begin
    return query
    select
        m.currency, m.source, sum(m.postings * (m.movement = 'issued')::integer)::bigint,
        sum(m.amount * (m.movement = 'issued')::integer), sum(m.amount * (m.movement = 'taken_back')::integer)
    from analytics_movements m
    where m.date between v_span.first and v_span.last and m.movement in ('issued', 'taken_back')
    group by m.currency, m.source
    order by m.currency, 4 desc, m.source;
end;
$$;

comment on function earnest.issued_by_source is
    'What each kind of reward paid between two days, by default the last 30, and what was taken back of it.';
