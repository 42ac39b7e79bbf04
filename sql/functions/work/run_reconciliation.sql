create or replace function earnest.run_reconciliation()
returns earnest.reconciliations
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_run earnest.reconciliations;
begin
    select clock(), count(*), coalesce(jsonb_agg(to_jsonb(p) - 'ordinality') filter (where p.ordinality <= 20), '[]')
    into v_run
    from earnest.reconcile() with ordinality p;

    delete from reconciliations r where r.ran_at = v_run.ran_at or r.ran_at < v_run.ran_at - interval '2160 hours';
    insert into reconciliations select (v_run).* on conflict do nothing;
    return v_run;
end;
$$;

comment on function earnest.run_reconciliation is
    'Runs reconcile(), and keeps the outcome for the console and /metrics.';
