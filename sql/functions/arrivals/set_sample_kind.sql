create or replace view earnest.sample_kinds as
select k.kind, k.combine_sources
from earnest_private.sample_kinds k;

comment on view earnest.sample_kinds is 'The kinds that set_sample_kind has set up. Every other kind sums its sources.';

create or replace function earnest.set_sample_kind(kind text, combine_sources text)
returns earnest.sample_kinds
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    insert into sample_kinds (kind, combine_sources)
    values (checked_name('kind', kind), checked_choice('combine_sources', combine_sources, 'sum', 'max'))
    on conflict on constraint sample_kinds_pkey do update set combine_sources = excluded.combine_sources;
    return row(kind, combine_sources)::earnest.sample_kinds;
end;
$$;

comment on function earnest.set_sample_kind is
    'Says how a day''s total of a kind combines its sources: "sum", or "max" where a watch and a phone count the same '
    'steps.';

create or replace function earnest_private.how_sources_combine(p_kind text)
returns text
language sql stable
as $$
    select coalesce((select k.combine_sources from sample_kinds k where k.kind = p_kind), 'sum');
$$;
