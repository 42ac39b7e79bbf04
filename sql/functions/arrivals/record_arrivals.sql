create or replace function earnest.record_arrivals(samples jsonb, timezone text default null)
returns earnest.arrival_counts
language plpgsql security definer set search_path = earnest_private, pg_temp set work_mem = '32MB'
as $$
declare
    v_timezone text := checked_timezone(timezone);
    v_reported reported_sample[] := read_samples(samples);
    v_counts earnest.arrival_counts := (0, 0, 0, 0, 0, 0, 0);
    v_now timestamptz;
    v_round placed_sample[];
begin
    v_counts.users_created := ensure_users(array(select distinct r.user_ref from unnest(v_reported) r), v_timezone);
    v_now := clock();
    -- An import is one transaction, so no ANALYZE comes to replace a plan that was made while the tables were tiny.
    if cardinality(v_reported) >= 1000 then
        set local plan_cache_mode = force_custom_plan;
    end if;

    -- Round n holds each sample's nth mention, so a batch ends as its samples would, sent one by one.
    -- Within a round, samples are in index order, which is also one lock order for batches that overlap.
    for v_round in
        select array_agg(m.sample order by m.place)
        from (
            select p as sample, row_number() over identity as mention,
                row_number() over (order by p.user_id, p.slot, p.ref, p.kind, p.source, p.item) as place
            from place_samples(v_reported, v_timezone, v_now) p
            window identity as (partition by p.user_id, p.slot, p.ref, p.kind, p.source order by p.item)
        ) m
        group by m.mention
        order by m.mention
    loop
        v_counts := store_samples(v_round, v_now, v_counts);
        set local plan_cache_mode = force_generic_plan;
    end loop;
    return v_counts;
end;
$$;

comment on function earnest.record_arrivals is
    'Stores up to 10,000 samples, all or none: {user, kind, occurred_at, value?, ref?, source?}. It creates unknown '
    'users and queues what is fresh for the worker. timezone is the zone of times without an offset, in place of each '
    'user''s, and of the users it creates.';

create or replace function earnest_private.place_samples(
    p_reported earnest_private.reported_sample[],
    p_timezone text,
    p_now timestamptz
)
returns setof earnest_private.placed_sample
language sql stable
as $$
    select
        r.item, (g.holder).id, sample_slot(r.ref, t.occurred_at), t.occurred_at,
        case when r.ref = '' then r.wall_time end,
        local_day(g.holder, t.occurred_at), g.today, r.value, r.kind, r.source, r.ref
    from (
        select
            h.u as holder, local_day(h.u, p_now) as today, coalesce(p_timezone, (h.u).timezone, 'UTC') as zone,
            b.reported
        from (select r.user_ref, array_agg(r) as reported from unnest(p_reported) r group by r.user_ref) b
        cross join lateral (select u from users u where u.user_ref = b.user_ref offset 0) h (u)
        offset 0
    ) g
    cross join unnest(g.reported) r
    cross join lateral (
        select coalesce(
            r.instant,
            -- A time without an offset stays where it was first placed. Sent again after a change of zone, it would
            -- otherwise be another instant, and count twice.
            (select s.occurred_at from samples s
                where s.user_id + 0 = (g.holder).id and s.wall_time = r.wall_time
                    and s.kind = r.kind and s.source = r.source and r.ref = ''
                limit 1),
            place_wall_time(r.wall_time, g.zone)
        ) as occurred_at
        offset 0
    ) t;
$$;

-- When clocks go forward, the server reads the 02:00 that they skip as 03:00. A file of hours has a row for each,
-- and a microsecond keeps the two apart.
create or replace function earnest_private.place_wall_time(p_wall_time timestamp, p_zone text)
returns timestamptz
language sql stable
as $$
    select p_wall_time at time zone p_zone + case
        when p_wall_time at time zone p_zone at time zone p_zone = p_wall_time then interval '0'
        else interval '1 microsecond'
    end;
$$;

create or replace function earnest_private.store_samples(
    p_samples earnest_private.placed_sample[],
    p_now timestamptz,
    p_counts earnest.arrival_counts
)
returns earnest.arrival_counts
language plpgsql
as $$
declare
    v_latest integer := (select max(t.late_days) from tasks t where t.arrival_kind is not null);
    v_subtotals_begin_on date := subtotals_begin_on();
    v_counts earnest.arrival_counts;
begin
    with written as (
        insert into samples as s (
            user_id, slot, occurred_at, wall_time, arrived_at, local_date, arrived_on, value, kind, source, ref
        )
        select
            p.user_id, p.slot, p.occurred_at, p.wall_time, p_now, p.local_date, p.arrived_on, p.value, p.kind, p.source,
            p.ref
        from unnest(p_samples) p
        on conflict on constraint uq_samples_identity do update
        set value = case when s.ref <> '' then excluded.value else refuse_conflict(s, p_samples) end,
            occurred_at = excluded.occurred_at, arrived_at = excluded.arrived_at, arrived_on = excluded.arrived_on,
            revisions = s.revisions + 1
        where (s.value, s.occurred_at) <> (excluded.value, excluded.occurred_at)
            and (s.retracted_at is null or s.ref = '')
        returning s.user_id, s.kind, s.ref, s.occurred_at, s.local_date, s.arrived_on, s.revisions,
            classify_sample(s.occurred_at, s.local_date, s.arrived_at, s.arrived_on) as class
    ),
    queued as (
        insert into arrival_queue (
            user_id, kind, ref, occurred_at, local_date, arrived_at, arrived_on, salient, available_at
        )
        select
            w.user_id, w.kind, nullif(w.ref, ''), w.occurred_at, w.local_date, p_now, w.arrived_on, w.class = 'salient',
            -- A revision may have moved the sample's time to before the day that it stays filed under.
            case when w.class <> 'future' then p_now else greatest(
                w.occurred_at, (select day_starts_at(u, w.local_date) from users u where u.id = w.user_id)
            ) end
        from written w
        where w.class <> 'historical' or (
            w.arrived_on - w.local_date <= v_latest
            and w.arrived_on - w.local_date <= (select max(t.late_days) from tasks t where t.arrival_kind = w.kind)
        )
        -- Of samples that arrive together, the earliest is the first.
        order by w.occurred_at
    ),
    doubted as (
        select doubt_subtotals(w.user_id, w.kind, min(w.local_date))
        from written w
        where w.class = 'historical' and w.local_date >= v_subtotals_begin_on
        group by w.user_id, w.kind
    )
    select
        p_counts.stored + count(*) filter (where w.revisions = 0),
        p_counts.revised + count(*) filter (where w.revisions > 0),
        p_counts.duplicate + cardinality(p_samples) - count(*),
        p_counts.historical + count(*) filter (where w.class = 'historical'),
        p_counts.future + count(*) filter (where w.class = 'future'),
        p_counts.queued + count(*) filter (where w.class = 'salient'),
        p_counts.users_created
    into v_counts
    -- A "with" that only selects runs only if it is read.
    from written w, (select count(*) from doubted) d;
    return v_counts;
end;
$$;

create or replace function earnest_private.refuse_conflict(
    p_stored earnest_private.samples,
    p_samples earnest_private.placed_sample[]
)
returns numeric
language plpgsql
as $$
declare
    v_sent placed_sample := (
        select p from unnest(p_samples) p
        where (p.user_id, p.slot, p.ref, p.kind, p.source)
            = (p_stored.user_id, p_stored.slot, p_stored.ref, p_stored.kind, p_stored.source)
    );
    v_hint text;
begin
    return fail(
        'sample_conflict', p_stored.kind, (select u.user_ref from users u where u.id = p_stored.user_id),
        rfc3339(p_stored.occurred_at), p_stored.value::text, v_sent.value::text
    )::numeric;
exception when sqlstate 'EA000' then
    get stacked diagnostics v_hint = pg_exception_hint;
    return fail_item(v_sent.item, sqlstate, sqlerrm, v_hint)::numeric;
end;
$$;
