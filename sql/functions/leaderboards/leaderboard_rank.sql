create or replace function earnest.leaderboard_rank(
    user_ref text,
    board text,
    on_date date default null,
    out rank integer,
    out score numeric,
    out prize numeric,
    out players integer,
    out built_at timestamptz
)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_board leaderboards := find_leaderboard(board);
    v_snapshot leaderboard_snapshots := generation_on(v_board, on_date);
begin
    select r.rank, r.score, r.prize into rank, score, prize
    from rankings(v_board, v_snapshot, rank_of(v_snapshot, v_user), 1, v_user.id) r;
    players := coalesce(v_snapshot.players, 0);
    built_at := v_snapshot.built_at;
end;
$$;

comment on function earnest.leaderboard_rank is 'A user''s own place. The rank is null if they have none.';
