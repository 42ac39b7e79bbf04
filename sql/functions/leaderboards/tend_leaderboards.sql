-- One board at a time: settles its oldest closed period, or else refreshes it. One that fails waits a minute.
create or replace function earnest_private.tend_leaderboards()
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_zone text := reporting_zone();
    v_schedule leaderboard_schedules;
    v_board leaderboards;
begin
    select s.* into v_schedule
    from leaderboard_schedules s
    join leaderboards b on b.id = s.board_id
    where s.builds_at <= v_now
        or (s.last_error is null and (s.built_in_zone <> v_zone or settling_step(b, s, v_zone, v_now) is not null))
    order by s.builds_at
    limit 1
    for update of s skip locked;
    if not found then
        return 0;
    end if;

    v_board := (select b from leaderboards b where b.id = v_schedule.board_id);
    begin
        case settling_step(v_board, v_schedule, v_zone, v_now)
            when 'note' then
                update leaderboard_schedules s
                set noted_at = v_now, noted_xid = pg_current_xact_id(), last_zone = case
                    when v_board.metric in ('samples', 'streak')
                        then last_zone_to_reach(period_after(v_board.period, s.unsettled_period))
                end
                where s.board_id = v_board.id;
            when 'settle' then
                perform settle_period(v_board, v_schedule.unsettled_period, v_zone);
            else
                perform refresh_board(v_board, v_zone);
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
    p_zone text,
    p_now timestamptz
)
returns text
language plpgsql stable
as $$
declare
    v_after date := period_after(p_board.period, p_schedule.unsettled_period);
    v_closes_at timestamptz := greatest(midnight(v_after, p_zone), midnight(v_after, p_schedule.last_zone))
        + p_board.settles_after;
begin
    return case
        when p_now < v_closes_at then null
        when (p_schedule.noted_at >= v_closes_at) is not true then 'note'
        when p_schedule.noted_xid = pg_current_xact_id_if_assigned() then null
        when p_schedule.noted_xid >= pg_snapshot_xmax(pg_current_snapshot()) then 'note'
        when p_schedule.noted_xid >= pg_snapshot_xmin(pg_current_snapshot()) then null
        -- A sample or a referral that was in time counts only once the worker has come to it.
        when p_board.metric = 'streak' and exists (select from arrival_queue q where q.available_at <= v_closes_at)
            then null
        when p_board.metric = 'referrals'
            and exists (select from follow_ups f where f.queue = 'referrals' and f.available_at <= v_closes_at)
            then null
        else 'settle'
    end;
end;
$$;

-- Samples and streaks go by users' own days, so their period is over only when it is for the users furthest west.
create or replace function earnest_private.last_zone_to_reach(p_day date)
returns text
language sql
set enable_seqscan = on set cpu_tuple_cost = 0.01
as $$
    select z.name
    from (
        select distinct u.timezone, case when u.held_until > midnight(p_day - 2, 'UTC') then u.previous_timezone end
        from users u where u.erased_at is null
    ) u (timezone, held_in)
    cross join lateral (values (coalesce(u.timezone, 'UTC')), (u.held_in)) z (name)
    where z.name is not null
    order by midnight(p_day, z.name) desc
    limit 1;
$$;
