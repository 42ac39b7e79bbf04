-- One board at a time: settles its oldest closed period, or else refreshes it. One that fails waits a minute.
create or replace function earnest_private.tend_leaderboards()
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_schedule leaderboard_schedules;
    v_board leaderboards;
begin
    select s.* into v_schedule
    from leaderboard_schedules s
    join leaderboards b on b.id = s.board_id
    where s.builds_at <= v_now or (s.last_error is null and settling_step(b, s, v_now) is not null)
    order by s.builds_at
    limit 1
    for update of s skip locked;
    if not found then
        return 0;
    end if;

    v_board := (select b from leaderboards b where b.id = v_schedule.board_id);
    begin
        case settling_step(v_board, v_schedule, v_now)
            when 'note' then
                update leaderboard_schedules s set noted_at = v_now, noted_xid = pg_current_xact_id()
                where s.board_id = v_board.id;
            when 'settle' then
                perform settle_period(v_board, v_schedule.unsettled_period);
            else
                perform refresh_board(v_board);
        end case;
    exception when others then
        update leaderboard_schedules s set last_error = sqlerrm, builds_at = v_now + interval '1 minute'
        where s.board_id = v_board.id;
    end;
    return 1;
end;
$$;

-- A reward posted just before the close may commit after it. So one call notes its own transaction id, and a later one
-- settles once every older transaction has ended. A note from the future came with a dump of another cluster.
create or replace function earnest_private.settling_step(
    p_board earnest_private.leaderboards,
    p_schedule earnest_private.leaderboard_schedules,
    p_now timestamptz
)
returns text
language sql stable
as $$
    select case
        when p_now < c.closes_at then null
        when (p_schedule.noted_at >= c.closes_at and p_schedule.noted_xid < pg_snapshot_xmax(pg_current_snapshot()))
            is not true then 'note'
        when p_schedule.noted_xid < pg_snapshot_xmin(pg_current_snapshot()) then 'settle'
    end
    from (
        -- Samples and streaks go by users' own days, and the last of those ends at UTC-12.
        select p_board.settles_after + midnight(
            period_after(p_board.period, p_schedule.unsettled_period),
            case when p_board.metric in ('samples', 'streak') then 'Etc/GMT+12' else reporting_zone() end
        )
    ) c (closes_at);
$$;

create or replace function earnest_private.settle_period(p_board earnest_private.leaderboards, p_period date)
returns void
language plpgsql
as $$
declare
    v_final leaderboard_snapshots;
    v_places integer := coalesce(cardinality(p_board.prizes), 0);
    v_winners bigint[];
begin
    -- Until nobody who won was suspended or erased while it was being built.
    loop
        update leaderboard_snapshots s set is_final = false where s.id = v_final.id;
        v_final := build_generation(p_board, p_period, p_is_final => true);
        v_winners := array(select e.user_id from ranked_entries(v_final.id, 1, v_places) e);
        perform lock_holders(variadic v_winners);
        exit when not exists (
            select from users u where u.id = any (v_winners) and coalesce(u.suspended_at, u.erased_at) is not null
        );
    end loop;

    perform pay_prize(p_board, p_period, e.rank, u, e.score)
    from ranked_entries(v_final.id, 1, v_places) e join users u on u.id = e.user_id;
    update leaderboard_schedules s set unsettled_period = period_after(p_board.period, p_period), last_error = null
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
    v_key text := concat_ws(' ', p_board.id, to_char(p_period, 'YYYY-MM-DD'), p_rank);
    v_posting earnest.posting := pay_reward(
        'leaderboard_prize', v_key, p_user, p_board.prize_currency, p_board.prizes[p_rank], p_board.name, null, null
    );
begin
    insert into leaderboard_prizes (board_id, period_start, rank, user_id, score, transaction_public_id)
    values (p_board.id, p_period, p_rank, p_user.id, p_score, v_posting.id);
    perform announce('leaderboard.won', v_key, p_user.id, reward_facts(v_posting) || jsonb_build_object(
        'board', p_board.name, 'period_start', p_period, 'rank', p_rank
    ), 'leaderboard_won');
end;
$$;
