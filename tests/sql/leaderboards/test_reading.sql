begin;
set local search_path = earnest, tests, public;
select * from no_plan();

do $$ begin
    perform set_clock('2026-06-10 12:00Z'), create_currency('PTS', 0), upsert_user('idle');
    perform score('u' || n, 1000 - n) from generate_series(1, 10) n;
    perform create_leaderboard('all', 'earned', 'PTS');
end $$;
create function pg_temp.around(p_user text, p_size integer) returns integer[] language sql as $$
    select array(select rank from leaderboard_around(p_user, 'all', p_size));
$$;

select is(pg_temp.around('u2', 4), '{1,2,3,4}', 'four rows around rank 2 are ranks 1 to 4');
select is(pg_temp.around('u5', 3), '{4,5,6}', 'the user is in the middle');
select is(pg_temp.around('u10', 4), '{7,8,9,10}', 'or as near as the bottom allows');
select is(pg_temp.around('u5', 1), '{5}', 'one row is their own');
select is(cardinality(pg_temp.around('u5', 50)), 10, 'a short board is given whole');
select is(pg_temp.around('idle', 4), '{}', 'nobody is around a user without a rank');
select is(array(select user_ref from leaderboard_around('u5', 'all') where is_you), '{u5}', 'their row is marked');
select results_eq($$select rank, score, players from leaderboard_rank('idle', 'all')$$,
    $$values (null::integer, null::numeric, 10)$$, 'a user without a score has no rank');

do $$ begin perform score('u' || n, 1000 - n) from generate_series(11, 140) n; end $$;
select is((select count(*) from leaderboard('all')), 10::bigint, 'a generation does not change');
select results_eq($$select generation, players from refresh_leaderboard('all')$$, 'values (2, 140)',
    'the next has all');
select results_eq(
    $$select r.rank, r.user_ref from generate_series(0, 140, 7) c, leaderboard('all', 7, c) r$$,
    $$select n, 'u' || n from generate_series(1, 140) n$$, 'pages give each rank once');
select results_eq(
    $$select r.rank, r.score from generate_series(1, 140) n, leaderboard_rank('u' || n, 'all') r$$,
    $$select n, 1000.0 - n from generate_series(1, 140) n$$, 'everyone finds their own');
select results_eq(
    $$select snapshot_id from earnest_private.leaderboard_entries
    union select snapshot_id from earnest_private.leaderboard_ranks$$,
    'select max(id) from earnest_private.leaderboard_snapshots', 'nothing is left of the generation before');

do $$ begin perform suspend_user('u1'), erase_user('u3'), upsert_user('u3'); end $$;
select is(array(select rank from leaderboard('all', 3)), '{2,4,5}',
    'the suspended and the erased drop out at once, and the page is still full');
select is((leaderboard_rank(u, 'all')).rank, null, u || ' has no rank') from unnest('{u1, u3}'::text[]) u;
select alike(fresh_standings('all'), '1 u2 998, 2 u4 996, %', 'the next generation closes the gaps');
do $$ begin perform unsuspend_user('u1'); end $$;
select alike(fresh_standings('all'), '1 u1 999, 2 u2 998, %', 'a user is back once the suspension is lifted');

select is(verdict(call), expected, call || ' is refused') from (values
    ($$leaderboard('none')$$, 'unknown_leaderboard'),
    ($$leaderboard(null)$$, 'missing_argument'),
    ($$leaderboard('all', 0)$$, 'invalid_argument'),
    ($$leaderboard('all', 1001)$$, 'limit_exceeded'),
    ($$leaderboard('all', 1, -1)$$, 'invalid_argument'),
    ($$leaderboard('all', 1, 2147483647)$$, 'invalid_argument'),
    ($$leaderboard('all', on_date => 'infinity')$$, 'invalid_argument'),
    ($$leaderboard_rank('nobody', 'all')$$, 'unknown_user'),
    ($$leaderboard_around('u1', 'all', 0)$$, 'invalid_argument'),
    ($$shown_ranks('u1', 'all', size => 101)$$, 'invalid_argument')
) c (call, expected);

select * from finish();
rollback;
