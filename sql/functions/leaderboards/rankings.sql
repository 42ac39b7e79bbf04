-- Null if that period has none.
create or replace function earnest_private.generation_on(p_board earnest_private.leaderboards, p_day date)
returns earnest_private.leaderboard_snapshots
language plpgsql stable
as $$
declare
    v_period date := case
        when p_day is null then current_period(p_board, reporting_zone())
        else period_of(p_board.period, checked_date('on_date', p_day))
    end;
    v_snapshot leaderboard_snapshots;
begin
    select * into v_snapshot from leaderboard_snapshots s
    where s.board_id = p_board.id and s.period_start = v_period
    order by s.generation desc limit 1;
    return v_snapshot;
end;
$$;

create or replace function earnest_private.rank_of(
    p_snapshot earnest_private.leaderboard_snapshots,
    p_user earnest_private.users
)
returns integer
language plpgsql stable
as $$
begin
    return (
        select r.ranks[array_position(r.user_ids, p_user.id)] from leaderboard_ranks r
        where r.snapshot_id = p_snapshot.id and r.bucket = p_user.id / 128 and p_user.suspended_at is null
    );
end;
$$;

create or replace function earnest_private.ranked_entries(p_snapshot_id bigint, p_first integer, p_last integer)
returns table (rank integer, user_id bigint, score numeric)
language sql stable
as $$
    select e.first_rank + n.place::integer - 1, n.user_id, n.score
    from leaderboard_entries e
    cross join unnest(e.user_ids, e.scores) with ordinality n (user_id, score, place)
    where e.snapshot_id = p_snapshot_id and e.first_rank > p_first - 64 and e.first_rank <= p_last
        and e.first_rank + n.place - 1 between p_first and p_last;
$$;

-- Whoever was suspended or erased since the generation was built is left out at once, and leaves a gap until the next.
create or replace function earnest_private.rankings(
    p_board earnest_private.leaderboards,
    p_snapshot earnest_private.leaderboard_snapshots,
    p_first integer,
    p_count bigint,
    p_user_id bigint
)
returns setof earnest.ranking
language plpgsql stable
as $$
declare
    v_wanted integer := p_count::integer;
    v_first integer := p_first;
    v_found integer;
begin
    while v_wanted > 0 and v_first <= p_snapshot.players loop
        return query
        select
            e.rank, u.user_ref collate "default", (select p.display_name from profiles p where p.user_id = u.id),
            e.score,
            case when not p_snapshot.is_final then p_board.prizes[e.rank] else (
                select t.amount from leaderboard_prizes p
                join ledger_transactions t on t.public_id = p.transaction_public_id
                where (p.board_id, p.period_start, p.rank) = (p_board.id, p_snapshot.period_start, e.rank)
            ) end,
            (u.id = p_user_id) is true
        from ranked_entries(p_snapshot.id, v_first, v_first + v_wanted - 1) e
        cross join lateral (
            select u.id, u.user_ref from users u where u.id = e.user_id and u.suspended_at is null limit 1
        ) u
        where u.user_ref is not null
        order by e.rank;
        get diagnostics v_found = row_count;
        v_first := v_first + v_wanted;
        v_wanted := v_wanted - v_found;
    end loop;
end;
$$;
