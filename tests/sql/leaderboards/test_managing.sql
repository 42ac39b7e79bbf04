begin;
set local search_path = earnest, tests, public;
select * from no_plan();

do $$ begin
    perform set_clock('2026-06-10 12:00Z'), create_currency('PTS', 0), create_currency('GEM', 2), score('ann', 5);
    perform create_task('once', 'PTS', 1), create_leaderboard('day', 'earned', 'PTS', 'daily', prizes => '{30, 20}');
end $$;

select is(verdict('create_leaderboard(' || arguments || ')'), expected, format('%s: %s', arguments, expected))
from (values
    ($$'day', 'earned', 'PTS', 'daily', prizes => '{30.0, 20}'$$, 'ok'),
    ($$'day', 'earned', 'PTS', 'weekly', prizes => '{30, 20}'$$, 'leaderboard_exists'),
    ($$null, 'referrals'$$, 'missing_argument'),
    ($$'b'$$, 'missing_argument'),
    ($$'b', 'luck'$$, 'invalid_argument'),
    ($$'b', 'earned', 'EUR'$$, 'unknown_currency'),
    ($$'b', 'referrals', 'EUR'$$, 'unknown_currency'),
    ($$'b', 'referrals', 'EUR', prize_currency => 'PTS'$$, 'conflicting_arguments'),
    ($$'b', 'referrals', period => 'yearly'$$, 'invalid_argument'),
    ($$'b', 'samples'$$, 'missing_argument'),
    ($$'b', 'referrals', arrival_kind => 'steps'$$, 'conflicting_arguments'),
    ($$'b', 'referrals', task => 'once'$$, 'conflicting_arguments'),
    ($$'b', 'streak', task => 'once'$$, 'invalid_argument'),
    ($$'b', 'streak', task => 'none'$$, 'unknown_task'),
    ($$'b', 'earned', 'PTS', prizes => '{1}'$$, 'conflicting_arguments'),
    ($$'b', 'referrals', period => 'daily', prizes => '{1}'$$, 'missing_argument'),
    ($$'b', 'referrals', refresh_every => '0'$$, 'invalid_argument'),
    ($$'b', 'referrals', settles_after => '31 days'$$, 'invalid_argument')
) c (arguments, expected);

select alike(verdict(format($$update_leaderboard('day', %L)$$, p)), '%\_%',
    'the prizes ' || p || ' are refused by name')
from unnest(array['{0}', '{-1}', '{NaN}', '{Infinity}', '{1.5}', '{1, null}']) p;
select is(verdict($$update_leaderboard('day', array_fill(1, '{1001}'))$$), 'limit_exceeded', 'at most 1,000 ranks win');

select is((select prize from leaderboard('day')), 30::numeric, 'an open period shows the prize at stake');
select results_eq(
    $$select prizes::text, prize_currency = 'GEM', settles_after
    from update_leaderboard('day', prize_currency => 'GEM')$$,
    $$values ('{30.00,20.00}', true, interval '0')$$, 'an update keeps what it leaves out');
select is((update_leaderboard('day', clear => '{prizes}')).prizes, null, 'prizes can be cleared');

do $$ begin perform drain('leaderboards'), score('bob', 9, '2026-06-10 12:00:59Z'), drain('leaderboards'); end $$;
select is(standings('day'), '1 ann 5', 'the worker leaves a board alone for refresh_every');
do $$ begin perform set_clock('2026-06-10 12:01Z'), drain('leaderboards'); end $$;
select is(standings('day'), '1 bob 9, 2 ann 5', 'and then refreshes it');

do $$ begin
    perform update_leaderboard('day', refresh_every => '1 day'), drain('leaderboards');
    perform score('cy', 1, '2026-06-11 00:00Z');
end $$;
select is(array(select run_step('leaderboards') from generate_series(1, 4)), '{1,1,0,0}',
    'a step that is called again and again in one transaction comes to an end');
select is(standings('day'), '1 cy 1', 'a new period is built at once, whatever refresh_every says');

do $$ begin perform archive_leaderboard('day'); end $$;
select is(verdict(call), expected, format('once archived, %s: %s', call, expected)) from (values
    ($$archive_leaderboard('day')$$, 'ok'),
    ($$leaderboard('day')$$, 'ok'),
    ($$refresh_leaderboard('day')$$, 'leaderboard_archived'),
    ($$update_leaderboard('day', hidden => true)$$, 'leaderboard_archived'),
    ($$create_leaderboard('day', 'referrals')$$, 'leaderboard_archived'),
    ($$shown_ranks('ann', 'day')$$, 'unknown_leaderboard')
) c (call, expected);

do $$ begin
    perform create_leaderboard('new', 'earned', 'PTS', 'daily', refresh_every => '1 day');
    perform configure(reporting_zone => 'America/Los_Angeles'), drain('leaderboards');
end $$;
select is(standings('new'), '1 bob 9, 2 ann 5, 3 cy 1', 'a new board follows the reporting zone back into yesterday');
select is((select players from leaderboards where board = 'new'), 3, 'and keeps no generation of the day after');

do $$ begin
    perform create_leaderboard('all', 'earned', 'PTS');
    perform plant_fault('insert', 'leaderboard_snapshots', 'new.period_start <> ''-infinity''');
    perform update_leaderboard('new'), score('cy', 50, '2026-06-11 00:01Z'), drain('leaderboards');
end $$;
select is(standings('new'), '1 bob 9, 2 ann 5, 3 cy 1', 'a build that fails leaves the generation before');
select is((select last_error from leaderboards where board = 'new'), 'planted fault', 'and its error');
select alike(standings('all'), '1 cy 51, %', 'other boards go on');
do $$ begin
    perform remove_fault('leaderboard_snapshots'), set_clock('2026-06-11 00:02Z'), drain('leaderboards');
end $$;
select is((select last_error from leaderboards where board = 'new'), null, 'it is tried again in a minute');

select * from finish();
rollback;
