create or replace function earnest.leaderboard_around(
    user_ref text,
    board text,
    size integer default 5,
    on_date date default null
)
returns setof earnest.ranking
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_board leaderboards := find_leaderboard(board);
    v_size integer := checked_range('size', coalesce(size, 5), 1, 1000)::integer;
    v_snapshot leaderboard_snapshots := generation_on(v_board, on_date);
    v_rank integer := rank_of(v_snapshot, v_user);
begin
    return query
    select * from rankings(
        v_board, v_snapshot, greatest(1, least(v_rank - v_size / 2, v_snapshot.players - v_size + 1)), v_size, v_user.id
    )
    where v_rank is not null;
end;
$$;

comment on function earnest.leaderboard_around is
    'So many rows with the user in the middle, or as near it as the top and bottom allow. None if they have no rank.';
