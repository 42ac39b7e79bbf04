create or replace function earnest.rerun_rollups(
    from_date date default null,
    to_date date default null,
    out days integer
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_span record;
    v_last_id bigint;
    v_zone text;
    v_postings counted_postings[];
begin
    update analytics_progress p set only_row = true where p.only_row returning p.last_entry_id into v_last_id;
    v_zone := reporting_zone();
    v_span := report_days(from_date, to_date);
    days := v_span.last - v_span.first + 1;

    -- Or the step would take a day of this span for the last that it had opened, and skip those before it.
    perform open_days();
    delete from analytics_movements m where m.date between v_span.first and v_span.last;
    delete from analytics_rollup_runs r where r.date between v_span.first and v_span.last;
    insert into analytics_rollup_runs (date, currency)
    select v_span.first + n, c.code from generate_series(0, days - 1) n, currencies c
    where v_span.first + n between reporting_day(c.created_at) and reporting_day(clock());

    -- In the step's batches, since an array is at most a gigabyte.
    for v_postings in
        select array_agg(p) from counted_postings p
        where p.currency_id = any (array(select c.id from currencies c)) and p.entry_id + 0 <= v_last_id
            and p.posted_at >= midnight(v_span.first, v_zone) and p.posted_at < midnight(v_span.last + 2, v_zone)
            and (p.posted_at at time zone v_zone)::date between v_span.first and v_span.last
        group by p.entry_id / 20000
    loop
        perform add_postings(v_postings);
    end loop;
    perform recount_activity();
end;
$$;

comment on function earnest.rerun_rollups is
    'Computes those days'' money again from the ledger, by default the last 30, and all activity. It gives the same '
    'rows unless one was damaged, which reconcile() would have said.';
