create or replace view earnest.reconciliations as
select r.ran_at, r.problems, r.examples from earnest_private.reconciliations r;

comment on view earnest.reconciliations is
    'The runs of reconcile() that the worker or run_reconciliation made in the last 90 days, with up to 20 problems.';

-- A step and no job, because a job writes first. The transaction id would hold back the watermark for the whole run.
create or replace function earnest_private.reconcile_when_due()
returns integer
language plpgsql
as $$
begin
    if is_reconciliation_due() and pg_try_advisory_xact_lock(hashtext('earnest job'), hashtext('reconciliation')) then
        perform earnest.run_reconciliation() where is_reconciliation_due();
    end if;
    return 0;
end;
$$;

create or replace function earnest_private.is_reconciliation_due()
returns boolean
language sql
as $$
    select clock() >= coalesce(
        (select max(r.ran_at) + interval '24 hours' from reconciliations r),
        (select i.installed_at + interval '1 hour' from installation i)
    );
$$;
