create or replace view earnest.samples as
select
    u.user_ref,
    s.kind,
    s.occurred_at,
    s.local_date,
    s.value,
    nullif(s.ref, '') as ref,
    nullif(s.source, '') as source,
    s.revisions,
    s.arrived_at
from earnest_private.samples s
join earnest_private.users u on u.id = s.user_id
where s.retracted_at is null and u.user_ref is not null;

comment on view earnest.samples is
    'Every sample that has not been retracted, under the local day it was first filed on.';

-- With the ref, what tells one sample from another: a sample that has a ref may be moved in time.
create or replace function earnest_private.sample_slot(p_ref text, p_occurred_at timestamptz)
returns timestamptz
language sql immutable
as $$
    select case when p_ref = '' then p_occurred_at else '-infinity' end;
$$;

-- A future sample is left out until its time comes.
create or replace function earnest_private.daily_sums(
    p_user_id bigint,
    p_kind text,
    p_from date,
    p_to date,
    p_now timestamptz,
    p_measure text default 'sum'
)
returns table (local_date date, total numeric, reached_at timestamptz)
language sql stable
as $$
    select
        d.local_date,
        case k.combine_sources when 'max' then max(d.total) else sum(d.total) end,
        case k.combine_sources
            when 'max' then (array_agg(d.reached_at order by d.total desc, d.reached_at))[1] else max(d.reached_at)
        end
    from (
        select
            s.local_date, case p_measure when 'count' then count(*) else sum(s.value) end as total,
            max(s.occurred_at) filter (where s.value <> 0) as reached_at
        from samples s
        where s.user_id = p_user_id and s.kind = p_kind and s.local_date between p_from and p_to
            and s.retracted_at is null and not is_ahead(s.occurred_at, p_now)
        group by s.local_date, s.source
    ) d
    left join sample_kinds k on k.kind = p_kind
    group by d.local_date, k.combine_sources;
$$;
