begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0);
select upsert_user(name) from unnest('{ada, bob, cy}'::text[]) name;

create function pg_temp.progress(user_ref text, task text) returns text language sql as $$
    select concat_ws(' until ', p.state, to_char(p.opens_at at time zone 'UTC', 'MM-DD HH24:MI'))
    from task_progress(user_ref, task) p;
$$;
create function pg_temp.come_back(user_ref text) returns text language sql as $$
    select erase_user(user_ref);
    select upsert_user(user_ref)::text;
$$;

-- Cooldowns and caps
select create_task('tap', 'PTS', 1, 'unlimited', cooldown => '4 hours', max_per_user => 3);
select is((claim_task('ada', 'tap', 'k')).opens_again_at, '2026-06-10T16:00Z', 'a claim says when its cooldown ends');
select is(pg_temp.progress('ada', 'tap'), 'cooling_down until 06-10 16:00', 'and so does progress');
select pg_temp.come_back('ada');
select is(tests.claim('ada', 'tap', '2026-06-10T15:59:59.999999Z'), 'already_claimed', 'a cooldown outlasts erasure');
select is(tests.claim('ada', 'tap', '2026-06-10T16:00Z'), 'paid', 'and ends on time');
select pg_temp.come_back('ada'), tests.set_clock('2026-06-10T20:00Z');
select results_eq($$ select amount, opens_again_at from claim_task('ada', 'tap', 'k') $$,
    'values (1.0, null::timestamptz)', 'the last claim under max_per_user names no time to come back');
select is(tests.claim('ada', 'tap', '2026-06-11T12:00Z'), 'already_claimed', 'the cap counts former selves');
select results_eq($$ select state, completions, opens_at from task_progress('ada', 'tap') $$,
    $$ values ('completed', 3, null::timestamptz) $$, 'as does progress');

select create_task('ad', 'PTS', 1, 'daily', max_per_window => 3, cooldown => '2 hours');
select is(array(select tests.claim('bob', 'ad', ('2026-06-11 ' || t || 'Z')::timestamptz)
    from unnest('{12:00, 13:00, 14:00, 16:00, 18:00}'::text[]) t),
    '{paid, already_claimed, paid, paid, already_claimed}', 'a window pays max_per_window times, a cooldown apart');
select is(pg_temp.progress('bob', 'ad'), 'completed until 06-12 00:00', 'and then waits for the next');
select tests.claim('cy', 'ad', '2026-06-11T18:00Z'), tests.claim('cy', 'ad', '2026-06-11T20:00Z');
select pg_temp.come_back('cy');
select is(tests.claim('cy', 'ad', '2026-06-11T23:00Z'), 'paid', 'who returns has the turns that were left');
select is(pg_temp.progress('cy', 'ad'), 'completed until 06-12 01:00', 'and no more; a cooldown runs past midnight');
select is(array[tests.claim('cy', 'ad', '2026-06-12T00:30Z'), tests.claim('cy', 'ad', '2026-06-12T01:00Z')],
    '{already_claimed, paid}', 'where it holds up the new window');

select create_task('free', 'PTS', 1, 'unlimited');
select is(array(select tests.claim('bob', 'free') from generate_series(1, 3)), '{paid, paid, paid}',
    'an unlimited task pays for every key, even in one instant');

select create_task('first', 'PTS', 2, 'unlimited', max_completions => 2, budget => 100);
select is(array(select tests.claim(name, 'first') from unnest('{ada, bob, cy}'::text[]) name),
    '{paid, paid, task_sold_out}', 'max_completions is for all users');
select results_eq($$ select budget_left, completions_left from tasks where task = 'first' $$, 'values (96.0, 0)',
    'a claim that it refuses takes nothing from the budget');
select is(pg_temp.progress('cy', 'first'), 'sold_out', 'progress says so');

-- Dates
select upsert_user('east', 'Asia/Tokyo'), create_task('sale', 'PTS', 1, 'daily', ends_on => '2026-06-12');
select is((claim_task('ada', 'sale', 'last')).opens_again_at, null, 'on its last day, a task does not open again');
select is(array[tests.claim('east', 'sale', '2026-06-12T15:00Z'), tests.claim('bob', 'sale')], '{task_closed, paid}',
    'a task ends with the user''s own day');
select is(pg_temp.progress('east', 'sale'), 'ended', 'progress says so');
select create_task('far', 'PTS', 1, 'monthly', starts_on => '9999-12-29', ends_on => '9999-12-29'),
    create_task('long', 'PTS', 1, 'monthly', starts_on => '0001-01-03', cooldown => '3660 days');
select is(array[tests.claim('east', 'far'), tests.claim('east', 'long'), pg_temp.progress('east', 'far')],
    '{task_not_started, paid, not_started until 12-28 15:00}', 'the furthest dates work');

-- Prerequisites
select create_task('a', 'PTS', 1), create_task('b', 'PTS', 1, 'daily'),
    create_task('c', 'PTS', 1, requires => '{b, a, a}'), create_task('d', 'PTS', 1, requires => '{c}');
select throws_like($$ select claim_task('ada', 'c', 'c') $$, 'task_locked: % requires a, b', 'a task names its needs');
select tests.claim('ada', 'b');
select results_eq($$ select state, waits_for from task_progress('ada', 'c') $$, $$ values ('locked', '{a}'::text[]) $$,
    'all of which must be met');
select pg_temp.come_back('ada'), tests.claim('ada', 'a', '2026-06-14T12:00Z');
select is(array[tests.claim('ada', 'd'), tests.claim('ada', 'c'), tests.claim('ada', 'd')], '{task_locked, paid, paid}',
    'in any window, by any former self; so a chain opens link by link');
select throws_like($$ select update_task('a', requires => '{d}') $$, 'invalid_argument: requires %',
    'a chain does not close on itself');
select throws_like($$ select update_task('a', requires => '{a}') $$, 'invalid_argument: requires %', 'however short');
select archive_task('c');
select is(tests.claim('bob', 'd'), 'paid', 'an archived task is no longer required');

select create_task('walk', 'PTS', 1, arrival_kind => 'steps', min_total => 10, requires => '{a}'),
    create_task('run', 'PTS', 1, arrival_kind => 'km', requires => '{walk}');
select tests.report(tests.sample('bob', '2026-06-14T12:00Z', kind => 'km')), tests.walk('bob', '2026-06-14T12:00Z', 10);
select is(pg_temp.progress('bob', 'walk'), 'locked', 'arrivals complete no locked task');
select tests.claim('bob', 'a'), tests.drain();
select is(array[pg_temp.progress('bob', 'walk'), pg_temp.progress('bob', 'run')], '{completed, completed}',
    'totals that were reached all along pay when their tasks unlock');

-- Arrivals
select create_task('thrice', 'PTS', 1, 'weekly', arrival_kind => 'steps', measure => 'count', min_total => 3,
    ends_on => '2026-06-17');
select tests.walk(name, '2026-06-15T12:00Z', 500), tests.walk(name, '2026-06-16T12:00Z', 0)
from unnest('{dee, eve}'::text[]) name;
select is((task_progress('dee', 'thrice')).total, 2.0, 'a count is of samples, whatever their values');
select tests.walk('dee', '2026-06-18T12:00Z', 1), tests.walk('eve', '2026-06-18T12:00Z', 1, '2026-06-17T12:00Z');
select is(array[tests.paid_windows('dee', 'thrice')::text, tests.paid_windows('eve', 'thrice')::text],
    array['{}', '{2026-06-15}'], 'after a task''s end, only a late sample of its days counts');

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
