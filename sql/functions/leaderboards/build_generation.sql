-- A change of the reporting zone can lead back into a period that has settled, which does not open again.
create or replace function earnest_private.current_period(p_board earnest_private.leaderboards, p_zone text)
returns date
language plpgsql stable
as $$
begin
    return greatest(period_of(p_board.period, (clock() at time zone p_zone)::date), (
        select s.unsettled_period from leaderboard_schedules s
        where s.board_id = p_board.id and s.settled_until is not null
    ));
end;
$$;

-- A large board rests ten times as long as it took, whatever refresh_every says.
create or replace function earnest_private.refresh_board(p_board earnest_private.leaderboards, p_zone text)
returns void
language plpgsql
as $$
declare
    v_began timestamptz := clock();
    v_period date := current_period(p_board, p_zone);
begin
    -- A change of the reporting zone can lead back to before the board's first period.
    update leaderboard_schedules s set unsettled_period = v_period
    where s.board_id = p_board.id and s.unsettled_period > v_period;
    perform delete_generation(s.id) from leaderboard_snapshots s
    where s.board_id = p_board.id and s.period_start > v_period;

    perform build_generation(p_board, v_period, p_zone, p_is_final => false);
    -- Until it settles, an earlier period still gains late samples and loses what is taken back.
    perform build_generation(p_board, e.period, p_zone, p_is_final => false)
    from (
        select distinct period_of(p_board.period, v_period - n) as period
        from leaderboard_schedules s, generate_series(1, 62) n
        where s.board_id = p_board.id and v_period - n >= s.unsettled_period and p_board.period <> 'all_time'
    ) e;

    update leaderboard_schedules s
    set last_error = null, built_in_zone = p_zone, builds_at = least(
        v_began + greatest(p_board.refresh_every, 10 * (clock() - v_began)),
        midnight(period_after(p_board.period, v_period), p_zone)
    )
    where s.board_id = p_board.id;
end;
$$;

-- One transaction writes the generation and deletes the one before, so a reader has one or the other, whole.
-- Statistics know nothing of today's rewards or a wave of suspensions, and a nested loop on their word takes hours.
create or replace function earnest_private.build_generation(
    p_board earnest_private.leaderboards,
    p_period date,
    p_zone text,
    p_is_final boolean
)
returns earnest_private.leaderboard_snapshots
language plpgsql
set enable_seqscan = on set enable_bitmapscan = on set enable_hashjoin = on set enable_mergejoin = on
set enable_nestloop = off set plan_cache_mode = force_custom_plan set work_mem = '128MB' set cpu_tuple_cost = 0.01
as $$
declare
    v_id bigint := nextval('leaderboard_snapshots_id_seq');
    v_now timestamptz := clock();
    v_currency_id smallint := (select c.id from currencies c where c.code = p_board.currency);
    v_start timestamptz := period_begins_at(p_board, p_period, p_zone);
    v_end timestamptz := midnight(period_after(p_board.period, p_period), p_zone);
    v_generation integer := (
        select coalesce(max(s.generation), 0) + 1 from leaderboard_snapshots s
        where s.board_id = p_board.id and s.period_start = p_period
    );
    v_snapshot leaderboard_snapshots;
begin
    with ranked as materialized (
        select
            s.user_id, s.score,
            row_number() over (order by s.score desc, s.reached_at, s.tiebreak, s.user_id)::integer as rank
        from board_scores(p_board, v_currency_id, p_period, v_start, v_end, v_now) s
        where s.score > 0 and not exists (
            select from users u where u.id = s.user_id and (u.suspended_at is not null or u.erased_at is not null)
        )
    ),
    by_rank as (
        insert into leaderboard_entries (snapshot_id, first_rank, user_ids, scores)
        select
            v_id, (r.rank - 1) / 64 * 64 + 1, array_agg(r.user_id order by r.rank), array_agg(r.score order by r.rank)
        from ranked r group by 2
    ),
    by_user as (
        insert into leaderboard_ranks (snapshot_id, bucket, user_ids, ranks)
        select v_id, r.user_id / 128, array_agg(r.user_id), array_agg(r.rank) from ranked r group by 2
    )
    insert into leaderboard_snapshots (id, board_id, period_start, generation, players, is_final, built_at)
    overriding system value
    select v_id, p_board.id, p_period, v_generation, count(*), p_is_final, v_now from ranked
    returning * into v_snapshot;

    perform delete_generation(s.id) from leaderboard_snapshots s
    where s.board_id = p_board.id and s.period_start = p_period and s.id <> v_id;
    return v_snapshot;
end;
$$;

-- Where the last settled period ended, so a change of the reporting zone neither skips an hour nor counts it twice.
create or replace function earnest_private.period_begins_at(
    p_board earnest_private.leaderboards,
    p_period date,
    p_zone text
)
returns timestamptz
language sql stable
as $$
    select case
        when s.unsettled_period = p_period then coalesce(s.settled_until, midnight(p_period, p_zone))
        else greatest(s.settled_until, midnight(p_period, p_zone))
    end
    from leaderboard_schedules s where s.board_id = p_board.id;
$$;

create or replace function earnest_private.delete_generation(p_id bigint)
returns void
language sql
as $$
    delete from leaderboard_entries e where e.snapshot_id = p_id;
    delete from leaderboard_ranks r where r.snapshot_id = p_id;
    delete from leaderboard_snapshots s where s.id = p_id;
$$;

create or replace function earnest_private.clean_up_leaderboards()
returns integer
language plpgsql
as $$
declare
    v_before timestamptz := clock() - interval '2400 hours';
    v_id bigint;
begin
    select s.id into v_id from leaderboard_snapshots s join leaderboards b on b.id = s.board_id
    where s.built_at < v_before and (s.is_final or b.archived_at is not null)
    limit 1;
    perform delete_generation(v_id);
    return (v_id is not null)::integer;
end;
$$;
