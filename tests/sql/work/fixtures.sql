create function tests.refuse_row()
returns trigger
language plpgsql
as $$
begin
    raise 'planted fault';
end;
$$;

-- Makes a write to a private table raise for the rows that meet the condition, until tests.remove_fault().
create function tests.plant_fault(event text, relation text, condition text default 'true')
returns void
language plpgsql
as $$
begin
    execute format(
        'create trigger planted_fault before %s on earnest_private.%I for each row when (%s) '
        'execute function tests.refuse_row()',
        event, relation, condition
    );
end;
$$;

create function tests.remove_fault(relation text)
returns void
language plpgsql
as $$
begin
    execute format('drop trigger planted_fault on earnest_private.%I', relation);
end;
$$;
