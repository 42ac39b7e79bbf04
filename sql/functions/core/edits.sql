-- A row with the changes that are not null, and without the terms that p_clear names.
create or replace function earnest_private.edited(p_row anyelement, p_changes jsonb, p_clear text[], p_clearable text[])
returns anyelement
language plpgsql
as $$
declare
    v_changes jsonb := (
        select coalesce(jsonb_object_agg(c.key, c.value), '{}') from jsonb_each(p_changes) c where c.value <> 'null'
    );
    v_term text;
begin
    foreach v_term in array coalesce(p_clear, '{}') loop
        if v_changes -> checked_choice('each of clear', v_term, variadic p_clearable) <> 'null' then
            perform fail('conflicting_arguments', v_term || ' is both given and cleared');
        end if;
        v_changes := v_changes || jsonb_build_object(v_term, null);
    end loop;
    return jsonb_populate_record(p_row, v_changes);
end;
$$;

-- The caller has locked the case.
create or replace function earnest_private.require_version(
    p_kind text,
    p_id uuid,
    p_status text,
    p_version integer,
    p_seen integer
)
returns text
language sql
as $$
    select case
        when p_seen is null then fail('missing_argument', 'version')
        when p_seen <> p_version then fail('stale_version', p_kind, p_id::text, p_status, p_version::text, p_seen::text)
    end;
$$;
