create or replace function earnest.list_broadcasts(cursor text default null, page_size integer default 100)
returns setof earnest.broadcasts
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return query
    select * from earnest.broadcasts b where b.broadcast > coalesce(cursor, '')
    order by b.broadcast limit checked_page_size(page_size);
end;
$$;

comment on function earnest.list_broadcasts is
    'A page of broadcasts by name. The cursor is the last one of the page before.';
