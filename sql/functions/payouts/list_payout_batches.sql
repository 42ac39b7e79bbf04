create or replace function earnest.list_payout_batches(cursor integer default null, page_size integer default 100)
returns setof earnest.payout_batches
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_limit bigint := checked_page_size(page_size);
begin
    return query
    select * from earnest.payout_batches b where b.batch < coalesce(cursor, 2147483647)
    order by b.batch desc limit v_limit;
end;
$$;

comment on function earnest.list_payout_batches is
    'A page of the batches, newest first. The cursor is the last batch of the page before.';
