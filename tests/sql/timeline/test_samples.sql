begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-08T08:00Z');
select create_currency('PTS', 0), create_task('intro', 'PTS', 1);

-- What ann's samples say after these statements, with a task of 100 steps on those terms. All of it is undone.
create function pg_temp.told(terms text, statements text) returns text language plpgsql as $$
declare
    v_answer text;
begin
    execute format($f$ select upsert_user('ann'),
        create_task('walk', 'PTS', 5, arrival_kind => 'steps', min_total => 100, %s) $f$, terms);
    execute 'select ' || statements;
    v_answer := replace(array_to_string(tests.story('ann', 'samples'), ' / '), 'steps | ', '');
    raise sqlstate 'UNDO0';
exception when sqlstate 'UNDO0' then
    return v_answer;
end;
$$;
create function pg_temp.walk(day integer, steps numeric, who text default 'ann') returns void language sql as $$
    select tests.walk(who, format('2026-06-%sT12:00Z', lpad(day::text, 2, '0')), steps);
$$;

select is(pg_temp.told(coalesce(terms, $$ repeats => 'daily' $$), statements), expected, expected)
from (values
    (null, 'pg_temp.walk(8, 100)', '100 on 2026-06-08; walk: completed'),
    (null, 'pg_temp.walk(8, 60), pg_temp.walk(9, 70)',
        'not_paid | 60 on 2026-06-08; walk: reached 60 of 100 / pending | 70 on 2026-06-09; walk: reached 70 of 100'),
    (null, $$ tests.report(tests.sample('ann', '2026-06-08T07:00Z', 100)) $$,
        'pending | 100 on 2026-06-08; walk: waits for the worker'),
    (null, $$ pg_temp.walk(8, 60), tests.walk('ann', '2026-06-11T12:00Z', 60, '2026-06-08T13:00Z') $$,
        'not_paid | 120 on 2026-06-08; walk: a sample came 3 days late'),
    (null, $$ suspend_user('ann'), pg_temp.walk(8, 100), unsuspend_user('ann') $$,
        'not_paid | 100 on 2026-06-08; walk: the user was suspended'),
    (null, $$ pause_task('walk'), pg_temp.walk(8, 100), resume_task('walk') $$,
        'not_paid | 100 on 2026-06-08; walk: it was paused'),
    (null, $$ archive_task('walk'), pg_temp.walk(8, 100) $$, '100 on 2026-06-08'),
    (null, $$ create_task('hike', 'PTS', 9, 'daily', arrival_kind => 'steps', min_total => 200),
        pg_temp.walk(8, 150) $$,
        'pending | 150 on 2026-06-08; hike: reached 150 of 200; walk: completed'),
    (null, $$ pg_temp.walk(8, 60), update_task('walk', min_total => 50) $$,
        'not_paid | 60 on 2026-06-08; walk: the total was reached too late, or before the task had these terms'),
    ('budget => 5', $$ pg_temp.walk(8, 100, 'bob'), pg_temp.walk(8, 100) $$,
        'not_paid | 100 on 2026-06-08; walk: its budget had no room'),
    ('max_completions => 1', $$ pg_temp.walk(8, 100, 'bob'), pg_temp.walk(8, 100) $$,
        'not_paid | 100 on 2026-06-08; walk: it had reached max_completions'),
    ($$ requires => '{intro}' $$, 'pg_temp.walk(8, 100)',
        'not_paid | 100 on 2026-06-08; walk: a task that it requires was not completed'),
    ($$ repeats => 'daily', max_per_user => 1 $$, 'pg_temp.walk(8, 100), pg_temp.walk(9, 100)',
        '100 on 2026-06-08; walk: completed / not_paid | 100 on 2026-06-09; walk: the user had reached max_per_user'),
    ($$ starts_on => '2026-06-09' $$, 'pg_temp.walk(8, 100)', 'not_paid | 100 on 2026-06-08; walk: it had not begun'),
    ($$ ends_on => '2026-06-08' $$, 'pg_temp.walk(9, 100), pg_temp.walk(20, 100)',
        'not_paid | 100 on 2026-06-09; walk: it was over / 100 on 2026-06-20'),
    ($$ repeats => 'weekly' $$, 'pg_temp.walk(8, 10), pg_temp.walk(9, 20)',
        '10 on 2026-06-08 / pending | 20 on 2026-06-09; walk: reached 30 of 100'),
    ($$ repeats => 'once' $$, 'pg_temp.walk(8, 60), pg_temp.walk(9, 60), pg_temp.walk(10, 60)',
        '60 on 2026-06-08 / 60 on 2026-06-09; walk: completed / 60 on 2026-06-10')
) cases (terms, statements, expected);

select create_task('walk', 'PTS', 5, arrival_kind => 'steps', min_total => 100, requires => '{intro}');
select pg_temp.walk(8, 100);
select is((select count(*) from earnest_private.missed_rewards), 1::bigint, 'a missed total is on record');
select erase_user('ann')::text;
select is_empty('table earnest_private.missed_rewards', 'until its user is erased');

select * from finish();
rollback;
