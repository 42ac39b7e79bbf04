create or replace function earnest.update_leaderboard(
    board text,
    prizes numeric[] default null,
    prize_currency text default null,
    refresh_every interval default null,
    settles_after interval default null,
    hidden boolean default null,
    clear text[] default null
)
returns earnest.leaderboards
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v leaderboards := checked_leaderboard(edited(lock_leaderboard(board), jsonb_build_object(
        'prizes', prizes, 'prize_currency', prize_currency, 'refresh_every', refresh_every,
        'settles_after', settles_after, 'hidden', hidden
    ), clear, '{prizes}'));
begin
    update leaderboards b
    set (prizes, prize_currency, refresh_every, settles_after, hidden)
        = (v.prizes, v.prize_currency, v.refresh_every, v.settles_after, v.hidden)
    where b.id = v.id;
    update leaderboard_schedules s set builds_at = clock() where s.board_id = v.id;
    return describe_leaderboard(board);
end;
$$;

comment on function earnest.update_leaderboard is
    'Changes what the call gives. New prizes apply to every period that has not settled.';
