-- A connection keeps its plans, and one made while a table was tiny would go on scanning it when it is huge.
-- So public functions plan once and by index, whatever the statistics say, unless one makes its own setting.
-- A dear tuple makes a look-up cheaper than a walk through a whole index, even in a table of five rows. It would
-- also make parallel workers look cheap, which take milliseconds to start for a page that takes microseconds.
do $$
declare
    v_missing record;
begin
    for v_missing in
        select p.oid::regprocedure as routine, string_agg(format('set %s = %s', s.name, s.value), ' ') as settings
        from pg_proc p
        cross join (
            values ('plan_cache_mode', 'force_generic_plan'), ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'),
                ('enable_hashjoin', 'off'), ('enable_mergejoin', 'off'), ('jit', 'off'),
                ('cpu_tuple_cost', '10'), ('max_parallel_workers_per_gather', '0')
        ) s (name, value)
        where p.pronamespace = 'earnest'::regnamespace and p.prosecdef
            and 'earnest.' || p.proname in (select i.name from installed_objects i)
            and not exists (select from unnest(p.proconfig) c where starts_with(c, s.name || '='))
        group by p.oid
    loop
        execute format('alter function %s %s', v_missing.routine, v_missing.settings);
    end loop;
end;
$$;
