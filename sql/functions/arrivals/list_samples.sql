-- With enable_sort off, it sorts a day at a time in the order of the index, and never a whole history for one page.
create or replace function earnest.list_samples(
    user_ref text,
    kind text,
    cursor text default null,
    page_size integer default 100
)
returns setof earnest.listed_sample
language plpgsql stable security definer set search_path = earnest_private, pg_temp
set enable_sort = off
as $$
declare
    v_user users := find_user(user_ref);
    v_kind text := checked_name('kind', kind);
    v_after samples := sample_at_cursor(cursor);
begin
    return query
    select
        s.occurred_at, s.local_date, s.value, nullif(s.ref, ''), nullif(s.source, ''), s.revisions, s.arrived_at,
        encode(convert_to(jsonb_build_array(s.local_date, rfc3339(s.occurred_at), s.ref, s.source)::text,
            'UTF8'), 'hex')
    from samples s
    where s.user_id = v_user.id and s.kind = v_kind and s.retracted_at is null
        and s.local_date <= coalesce(v_after.local_date, 'infinity')
        and ((s.local_date, s.occurred_at, s.ref, s.source)
            < (v_after.local_date, v_after.occurred_at, v_after.ref, v_after.source)) is not false
    order by s.local_date desc, s.occurred_at desc, s.ref desc, s.source desc
    limit checked_page_size(page_size);
end;
$$;

comment on function earnest.list_samples is
    'A page of a user''s samples of one kind, newest first. Pass the last row''s cursor for the next page.';

create or replace function earnest_private.sample_at_cursor(p_cursor text)
returns earnest_private.samples
language plpgsql stable strict
as $$
declare
    v_fields jsonb;
    v_sample samples;
begin
    v_fields := convert_from(decode(p_cursor, 'hex'), 'UTF8')::jsonb;
    v_sample.local_date := (v_fields ->> 0)::date;
    v_sample.occurred_at := (v_fields ->> 1)::timestamptz;
    v_sample.ref := v_fields ->> 2;
    v_sample.source := v_fields ->> 3;
    if num_nulls(v_sample.local_date, v_sample.occurred_at, v_sample.ref, v_sample.source) > 0 then
        perform fail('invalid_cursor', p_cursor);
    end if;
    return v_sample;
exception when data_exception or program_limit_exceeded or statement_too_complex then
    return fail('invalid_cursor', p_cursor)::samples;
end;
$$;
