create or replace function earnest.leaderboard(
    board text,
    page_size integer default 100,
    cursor integer default null,
    on_date date default null
)
returns setof earnest.ranking
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_board leaderboards := find_leaderboard(board);
    v_after bigint := checked_range('cursor', coalesce(cursor, 0), 0, 2000000000);
begin
    return query
    select * from rankings(
        v_board, generation_on(v_board, on_date), v_after::integer + 1, checked_page_size(page_size), null
    );
end;
$$;

comment on function earnest.leaderboard is
    'A page of ranks from the top, in the current period or the one that holds on_date. Whoever got there first wins a '
    'tie. The cursor is the last rank of the page before.';
