-- For an install whose first try failed. Under steady load, it would always meet a call that holds the next lock it
-- needs while waiting for one it has. So it stops calls where they begin and hold nothing, and then takes the rest at
-- once. It passes over what stays busy, since it may not need that, and from then on waits only at an entrance.
do $$
declare
    -- What the API reads first, then the worker's steps, then an app's own calls.
    c_entrances constant name[] := '{api_keys, step_routines, users}';
    v_relation record;
    v_patience text;
begin
    for v_relation in
        select c.oid::regclass as name, array_position(c_entrances, c.relname) as entrance
        from pg_class c
        where c.relkind = 'v' and c.relnamespace = 'earnest'::regnamespace and c.relname <> all (c_entrances)
            or c.relkind in ('r', 'v') and c.relnamespace = 'earnest_private'::regnamespace
        order by entrance, c.relkind, c.oid
    loop
        begin
            execute format('lock %s %s', v_relation.name, case when v_relation.entrance is null then v_patience end);
        exception when lock_not_available or insufficient_privilege then
            v_patience := 'nowait';
        end;
    end loop;
end;
$$;
