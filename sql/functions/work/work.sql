-- A procedure that commits can be neither SECURITY DEFINER nor have a search_path, so it names everything in full.
create or replace procedure earnest.work()
language plpgsql
as $$
declare
    v_step pg_catalog.text;
    v_busy boolean := true;
begin
    while v_busy loop
        v_busy := false;
        foreach v_step in array array(select s.name from earnest.steps s) loop
            v_busy := earnest.run_step(v_step) operator(pg_catalog.>) 0 or v_busy;
            commit;
        end loop;
    end loop;
end;
$$;

comment on procedure earnest.work is
    'Does all that is due, committing after each batch, as "earnest worker --once" does. For psql and pg_cron.';
