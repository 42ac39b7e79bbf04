create or replace function earnest.rerun_rollups(from_date date default null, to_date date default null, out days integer)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_span record := report_days(from_date, to_date);
    v_last_id bigint;
    v_zone text;
    v_run analytics_rollup_runs;
begin
    update analytics_progress p set only_row = true where p.only_row returning p.last_entry_id into v_last_id;
    v_zone := reporting_zone();
    days := v_span.last - v_span.first + 1;

    delete from analytics_movements m where m.date between v_span.first and v_span.last;
    insert into analytics_rollup_runs as r (date, currency)
    select v_span.first + n, c.code from generate_series(0, days - 1) n, currencies c
    where v_span.first + n between reporting_day(c.created_at) and reporting_day(clock())
    on conflict do nothing;
    for v_run in
        update analytics_rollup_runs r set postings = 0, balance_change = 0, held_change = 0
        where r.date between v_span.first and v_span.last
        returning *
    loop
        perform add_postings(array(
            select p from counted_postings p
            where p.currency_id = (find_currency(v_run.currency)).id and p.entry_id + 0 <= v_last_id
                and p.posted_at >= midnight(v_run.date, v_zone) and p.posted_at < midnight(v_run.date + 2, v_zone)
                and (p.posted_at at time zone v_zone)::date = v_run.date
        ));
    end loop;
    perform recount_activity();
end;
$$;

comment on function earnest.rerun_rollups is
    'Computes those days'' money again from the ledger, by default the last 30, and all activity. It gives the same '
    'rows unless one was damaged, which reconcile() would have said.';
