-- The user, who is created, is granted PTS. The clock moves to the time first, if one is given.
create function tests.score(user_ref text, amount numeric, granted_at timestamptz default null)
returns uuid
language plpgsql
as $$
begin
    perform tests.set_clock(granted_at) where granted_at is not null;
    perform earnest.upsert_user(user_ref);
    return (earnest.grant_reward(user_ref, 'PTS', amount, gen_random_uuid()::text)).id;
end;
$$;

-- "1 ann 30, 2 bob 20"
create function tests.standings(board text, on_date date default null)
returns text
language sql
as $$
    select coalesce(string_agg(concat_ws(' ', r.rank, r.user_ref, r.score), ', '), '')
    from earnest.leaderboard(board, on_date => on_date) r;
$$;

create function tests.fresh_standings(board text)
returns text
language sql
as $$
    select earnest.refresh_leaderboard(board);
    select tests.standings(board);
$$;
