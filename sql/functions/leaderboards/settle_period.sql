create or replace function earnest_private.settle_period(
    p_board earnest_private.leaderboards,
    p_period date,
    p_zone text
)
returns void
language plpgsql
as $$
declare
    v_final leaderboard_snapshots;
    v_places integer := coalesce(cardinality(p_board.prizes), 0);
    v_next date := period_after(p_board.period, p_period);
    v_winners bigint[];
begin
    -- Until nobody who won was suspended or erased while it was being built.
    loop
        update leaderboard_snapshots s set is_final = false where s.id = v_final.id;
        v_final := build_generation(p_board, p_period, p_zone, p_is_final => true);
        v_winners := array(select e.user_id from ranked_entries(v_final.id, 1, v_places) e);
        perform lock_holders(variadic v_winners);
        exit when not exists (
            select from users u where u.id = any (v_winners) and coalesce(u.suspended_at, u.erased_at) is not null
        );
    end loop;

    perform pay_prize(p_board, p_period, e.rank, u, e.score)
    from ranked_entries(v_final.id, 1, v_places) e join users u on u.id = e.user_id;
    update leaderboard_schedules s
    set unsettled_period = v_next, settled_until = greatest(s.settled_until, midnight(v_next, p_zone)),
        last_error = null
    where s.board_id = p_board.id;
    perform emit_event('leaderboard.settled', v_final.id::text, null, jsonb_build_object(
        'board', p_board.name, 'period_start', p_period, 'players', v_final.players
    ));
end;
$$;

create or replace function earnest_private.pay_prize(
    p_board earnest_private.leaderboards,
    p_period date,
    p_rank integer,
    p_user earnest_private.users,
    p_score numeric
)
returns void
language plpgsql
as $$
declare
    v_key text := concat_ws(' ', p_board.id, to_char(p_period::timestamp, 'YYYY-MM-DD'), p_rank);
    v_posting earnest.posting := pay_reward(
        'leaderboard_prize', v_key, p_user, p_board.prize_currency, p_board.prizes[p_rank], p_board.name, null, null
    );
begin
    insert into leaderboard_prizes (board_id, period_start, rank, user_id, score, transaction_public_id)
    values (p_board.id, p_period, p_rank, p_user.id, p_score, v_posting.id);
    perform announce('leaderboard.won', v_key, p_user.id, reward_facts(v_posting) || jsonb_build_object(
        'board', p_board.name, 'period_start', p_period, 'rank', p_rank, 'score', p_score::text
    ), 'leaderboard_won');
end;
$$;
