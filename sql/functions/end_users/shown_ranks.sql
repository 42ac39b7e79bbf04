create or replace function earnest.shown_ranks(
    user_ref text,
    board text,
    around_me boolean default false,
    size integer default 10,
    on_date date default null
)
returns table (rank integer, display_name text, score numeric, prize numeric, is_you boolean)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_size integer := checked_range('size', coalesce(size, 10), 1, 100)::integer;
begin
    if not exists (select from open_boards b where b.name = board) then
        perform refuse_unknown('unknown_leaderboard', 'board', board);
    end if;
    return query
    select r.rank, r.display_name, r.score, r.prize, r.user_ref = v_user.user_ref
    from (
        select * from earnest.leaderboard(board, v_size, null, on_date) where around_me is not true
        union all
        select * from earnest.leaderboard_around(v_user.user_ref, board, v_size, on_date) where around_me
    ) r;
end;
$$;

comment on function earnest.shown_ranks is
    'The top of a leaderboard, or the rows around the user, for their own eyes: with display names only.';
