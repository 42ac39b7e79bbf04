-- The message of the refusal that an import meets, or null.
create function tests.import_refusal(p_function text, p_batch jsonb)
returns text
language plpgsql
as $$
begin
    execute format('select earnest.%I($1)', p_function) using p_batch;
    return null;
exception when sqlstate 'EA000' then
    return sqlerrm;
end;
$$;

create function tests.move_in(variadic p_user_refs text[])
returns void
language sql
as $$
    select from earnest.import_users((select jsonb_agg(jsonb_build_object('user', u)) from unnest(p_user_refs) u));
$$;
