-- Checks a batch in one pass. Only if that fails is each item read alone, to name the first bad one.
create or replace function earnest_private.read_samples(p_batch jsonb)
returns earnest_private.reported_sample[]
language plpgsql
as $$
begin
    perform require_batch('samples', p_batch);
    begin
        return parse_samples(p_batch);
    exception when data_exception or sqlstate 'EA000' then
        perform refuse_first_bad_sample(p_batch);
        raise;
    end;
end;
$$;

create or replace function earnest_private.refuse_first_bad_sample(p_batch jsonb)
returns void
language plpgsql
as $$
declare
    v_sample jsonb;
    v_item integer := 0;
    v_hint text;
begin
    begin
        for v_sample in select jsonb_array_elements(p_batch) loop
            v_item := v_item + 1;
            perform parse_samples(jsonb_build_array(v_sample));
        end loop;
    -- The pattern lets 30 February through, and only the cast finds it out.
    exception when data_exception then
        perform fail('invalid_time', 'occurred_at', v_sample ->> 'occurred_at');
    end;
exception when sqlstate 'EA000' then
    get stacked diagnostics v_hint = pg_exception_hint;
    perform fail_item(v_item, sqlstate, sqlerrm, v_hint);
end;
$$;

-- The server rounds to microseconds, which would carry 23:59:59.9999999 into the next day.
create or replace function earnest_private.within_its_second(p_time text)
returns text
language sql immutable
as $$
    select case when strpos(p_time, '.999999') > 0
        then regexp_replace(p_time, '\.999999[0-9]*', '.999999') else p_time end;
$$;

-- Each "offset 0" has a field computed once, instead of once for every check that mentions it.
create or replace function earnest_private.parse_samples(p_batch jsonb)
returns earnest_private.reported_sample[]
language plpgsql
as $$
begin
    return array(
        select row(
            f.item,
            checked_name('user', f.user_ref),
            checked_name('kind', f.kind),
            coalesce(checked_optional_name('source', f.source), ''),
            case
                -- What a B-tree entry holds.
                when octet_length(f.kind) + coalesce(octet_length(f.source), 0) + octet_length(f.ref) > 2600
                    then fail('limit_exceeded', 'kind, source and ref together', '2,600 bytes')
                else coalesce(checked_optional_name('ref', f.ref), '')
            end,
            case
                when f.occurred_at is null then fail('missing_argument', 'occurred_at')::timestamptz
                when not is_iso_time(f.occurred_at)
                    or f.occurred_at collate "C" not between '0001-01-05' and '9999-12-27'
                    then fail('invalid_time', 'occurred_at', f.occurred_at)::timestamptz
                when f.has_offset then f.occurred_at::timestamptz
            end,
            case when not f.has_offset then f.occurred_at::timestamp end,
            case
                -- Any double fits in 400 decimals.
                when f.value >= 0 and f.value < 1e38 and scale(f.value) <= 400 then f.value
                else fail('invalid_argument', 'value', 'zero or more, with at most 38 whole digits and 400 decimals',
                    f.value::text)::numeric
            end
        )::reported_sample
        from (
            select
                s.item, text_field(s.sample, 'user') as user_ref, text_field(s.sample, 'kind') as kind,
                nullif(text_field(s.sample, 'source'), '') as source, nullif(text_field(s.sample, 'ref'), '') as ref,
                within_its_second(s.sample ->> 'occurred_at') as occurred_at,
                has_offset(s.sample ->> 'occurred_at') as has_offset,
                coalesce(number_field(s.sample, 'value'), 1) as value
            from (
                select e.item, checked_item(e.sample, '{user, kind, occurred_at, value, ref, source}') as sample
                from jsonb_array_elements(p_batch) with ordinality e (sample, item)
                offset 0
            ) s
            offset 0
        ) f
    );
end;
$$;
