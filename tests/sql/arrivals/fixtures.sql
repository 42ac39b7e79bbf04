create function tests.sample(
    user_ref text,
    occurred_at text,
    value numeric default null,
    ref text default null,
    source text default null,
    kind text default 'steps'
)
returns jsonb
language sql
as $$
    select jsonb_strip_nulls(jsonb_build_object(
        'user', user_ref, 'kind', kind, 'occurred_at', occurred_at, 'value', value, 'ref', ref, 'source', source
    ));
$$;

-- Records one batch, and words the counts of its samples that are not zero: "stored 2, queued 1".
create function tests.report(variadic samples jsonb[])
returns text
language sql
as $$
    select string_agg(c.key || ' ' || c.value, ', ')
    from earnest.record_arrivals(to_jsonb(samples)) r, json_each_text(to_json(r)) c
    where c.value <> '0' and c.key <> 'users_created';
$$;

-- Runs a step until it has nothing left to do.
create function tests.drain(step text default 'arrivals')
returns void
language plpgsql
as $$
begin
    while earnest.run_step(step) > 0 loop
    end loop;
end;
$$;

-- The clock moves to the time, the user reports steps, by default of that moment, and the worker runs.
create function tests.walk(user_ref text, arrives_at text, steps numeric, occurred_at text default null)
returns void
language plpgsql
as $$
begin
    perform tests.set_clock(arrives_at::timestamptz);
    perform tests.report(tests.sample(user_ref, coalesce(occurred_at, arrives_at), steps));
    perform tests.drain();
end;
$$;

create function tests.marked_days(p_user_ref text)
returns date[]
language sql
as $$
    select array(select r.local_date from earnest.arrival_reactions r where r.user_ref = p_user_ref order by 1);
$$;
