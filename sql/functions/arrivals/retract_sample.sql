create or replace function earnest.retract_sample(
    user_ref text,
    kind text,
    ref text default null,
    occurred_at timestamptz default null,
    source text default null,
    out retracted_at timestamptz
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_kind text := checked_name('kind', kind);
    v_ref text := coalesce(ref, '');
    v_source text := coalesce(source, '');
    v_slot timestamptz := sample_slot(v_ref, checked_time('occurred_at', occurred_at));
    v_day date;
begin
    if v_slot is null then
        perform fail('missing_argument', 'ref or occurred_at');
    end if;

    -- The row stays, so that a resend finds it and changes nothing.
    update samples s set retracted_at = coalesce(s.retracted_at, clock())
    where (s.user_id, s.slot, s.ref, s.kind, s.source) = (v_user.id, v_slot, v_ref, v_kind, v_source)
    returning s.retracted_at, s.local_date into retract_sample.retracted_at, v_day;
    if not found then
        perform fail('unknown_sample', user_ref, kind, case
            when v_ref = '' then 'the time ' || rfc3339(v_slot) else 'the ref ' || quote_literal(v_ref) end);
    end if;
    perform doubt_subtotals(v_user.id, v_kind, v_day);
end;
$$;

comment on function earnest.retract_sample is
    'Takes a sample out of all totals for good: sending it again counts as a duplicate. A reward it earned stays paid.';
