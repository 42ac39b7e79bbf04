create or replace function earnest.list_contradictions(cursor uuid default null, page_size integer default 100)
returns setof earnest.payout_events
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_after_id bigint := (select e.id from payout_provider_events e where e.public_id = cursor);
    v_limit bigint := checked_page_size(page_size);
begin
    if cursor is not null and v_after_id is null then
        perform fail('invalid_cursor', cursor::text);
    end if;
    return query
    select d.*
    from (
        select e.id, e.public_id from payout_provider_events e
        where e.contradiction is not null and e.resolved_at is null and e.id > coalesce(v_after_id, 0)
        order by e.id limit v_limit
    ) e
    cross join lateral (select * from earnest.payout_events d where d.id = e.public_id limit 1) d
    order by e.id;
end;
$$;

comment on function earnest.list_contradictions is
    'A page of what providers have said against the ledger and nobody has resolved, oldest first. The cursor is the '
    'last id of the page before.';
