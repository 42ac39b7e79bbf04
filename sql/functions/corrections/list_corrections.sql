create or replace function earnest.list_corrections(
    status text default 'pending',
    cursor uuid default null,
    page_size integer default 100
)
returns setof earnest.corrections
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_status correction_status := checked_choice(
        'status', coalesce(status, 'pending'), variadic enum_range(null::correction_status)::text[]
    )::correction_status;
    v_after wallet_corrections := (select c from wallet_corrections c where c.public_id = cursor);
    v_limit bigint := checked_page_size(page_size);
begin
    if cursor is not null and v_after.id is null then
        perform fail('invalid_cursor', cursor::text);
    end if;
    return query
    select d.*
    from (
        select c.public_id from wallet_corrections c
        where c.status = v_status
            and (c.requested_at, c.id) > (coalesce(v_after.requested_at, '-infinity'), coalesce(v_after.id, 0))
        order by c.requested_at, c.id
        limit v_limit
    ) c, earnest.get_correction(c.public_id) d;
end;
$$;

comment on function earnest.list_corrections is
    'A page of the corrections in one status, oldest first. The cursor is the last id of the page before.';
