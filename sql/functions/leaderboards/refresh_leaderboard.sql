create or replace function earnest.refresh_leaderboard(board text)
returns earnest.leaderboards
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform refresh_board(lock_leaderboard(board), reporting_zone());
    return describe_leaderboard(board);
end;
$$;

comment on function earnest.refresh_leaderboard is 'Builds a new generation of the current period now.';
