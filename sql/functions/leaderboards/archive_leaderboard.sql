create or replace function earnest.archive_leaderboard(board text)
returns earnest.leaderboards
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_board leaderboards := find_leaderboard(board);
begin
    delete from leaderboard_schedules s where s.board_id = v_board.id;
    update leaderboards b set archived_at = clock() where b.id = v_board.id and b.archived_at is null;
    return describe_leaderboard(board);
end;
$$;

comment on function earnest.archive_leaderboard is
    'Ends a leaderboard for good. Users no longer see it, and a period that has not settled pays nothing.';
