-- The user's lock is the claim on a row. Busy users are left for later: if the step waited for one, so would
-- every user that it holds.
create or replace function earnest_private.react_to_arrivals()
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_ids bigint[] := array(
        select q.id
        from arrival_queue q
        -- Without the + 0, a plan made while the tables were tiny starts from the users, and reads them all.
        join users u on u.id = q.user_id + 0
        where q.available_at <= v_now
        order by q.available_at, q.id
        limit 500
        for no key update of u, q skip locked
    );
begin
    perform react_or_split(v_ids) where cardinality(v_ids) > 0;
    return cardinality(v_ids);
end;
$$;

-- A batch that fails is halved until the row at fault stands alone.
create or replace function earnest_private.react_or_split(p_ids bigint[])
returns void
language plpgsql
as $$
declare
    v_half integer := cardinality(p_ids) / 2;
begin
    perform react(p_ids);
exception
    when transaction_rollback or lock_not_available or insufficient_resources then
        raise;
    when others then
        if v_half > 0 then
            perform react_or_split(p_ids[:v_half]);
            perform react_or_split(p_ids[v_half + 1:]);
        else
            update arrival_queue q
            set failures = q.failures + 1, last_error = sqlerrm, available_at = next_try(q.failures + 1)
            where q.id = p_ids[1];
        end if;
end;
$$;

create or replace function earnest_private.react(p_ids bigint[])
returns void
language plpgsql
as $$
declare
    v_arrivals arrival_queue[];
    v_reactions arrival_reactions[];
begin
    with taken as (delete from arrival_queue q where q.id = any (p_ids) returning q)
    select array_agg(t.q) into v_arrivals from taken t;

    with won as (
        insert into arrival_reactions as r (user_id, kind, local_date, occurred_at, ref_id, created_at)
        select distinct on (a.user_id, a.kind, a.arrived_on)
            a.user_id, a.kind, a.arrived_on, a.occurred_at, a.ref, a.arrived_at
        from unnest(v_arrivals) a
        where a.salient and (select u.erased_at is null from users u where u.id = a.user_id)
        order by a.user_id, a.kind, a.arrived_on, a.arrived_at, a.id
        on conflict (user_id, kind, local_date) do nothing
        returning r
    )
    select array_agg(w.r) into v_reactions from won w;

    perform emit_event('arrival.reacted', r.id::text, r.user_id, jsonb_build_object(
        'id', r.id, 'user_ref', (select u.user_ref from users u where u.id = r.user_id), 'kind', r.kind,
        'local_date', r.local_date, 'occurred_at', rfc3339(r.occurred_at), 'ref', r.ref_id
    ))
    from unnest(v_reactions) r where may_have_subscribers();
    perform note_later_arrivals(v_arrivals);
    perform request_lines(v_reactions);
    perform complete_arrival_tasks(v_arrivals);
end;
$$;
