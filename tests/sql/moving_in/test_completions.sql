begin;
set local search_path = earnest, public;
select plan(27);

create function pg_temp.import(p_user text, p_task text, variadic p_times text[]) returns text language sql as $$
    select import_completions(jsonb_agg(jsonb_build_object('user', p_user, 'task', p_task, 'completed_at', t)))::text
    from unnest(p_times) t;
$$;

do $$ begin
    perform tests.set_clock('2026-03-10 12:00Z'), create_currency('pts', 0);
    perform create_task('join', 'pts', 5, budget => 10);
    perform create_task('next', 'pts', 5, requires => '{join}'), create_task('day', 'pts', 1, 'daily');
    perform create_task('twice', 'pts', 1, 'weekly', max_per_window => 2);
    perform create_task('ad', 'pts', 1, 'unlimited', cooldown => '1 hour', max_per_user => 5);
    perform create_task('rare', 'pts', 1, max_completions => 2);
    perform tests.move_in('ann', 'bob', 'cy', 'dee'), upsert_user('kei', 'Asia/Tokyo');
end $$;

select is(pg_temp.import('ann', 'join', null, '2020-01-01'), '(1,1,0)', 'a one-time task is completed once');
select is(tests.claim('ann', 'join'), 'already_claimed', 'and cannot be earned again');
select is(tests.claim('ann', 'next'), 'paid', 'it unlocks what requires it');
select is(budget_left, 10.0, 'and costs no budget') from tasks where task = 'join';

select is(pg_temp.import('kei', 'day', '2026-03-09T15:30Z', '2026-03-09 23:00', '2026-03-08', '2026-03-08 09:00'),
    '(3,1,0)', 'a window takes what it has room for');
select is(tests.paid_windows('kei', 'day'), '{2026-03-08,2026-03-09,2026-03-10}', 'days are the user''s');
select is(tests.claim('kei', 'day'), 'already_claimed', 'today is done');
select is(pg_temp.import('ann', 'twice', '2026-03-09', '2026-03-08'), '(2,0,0)', 'a task may have several turns');
select is(array[tests.claim('ann', 'twice'), tests.claim('ann', 'twice')], '{paid,already_claimed}',
    'of which those of this week are used');

do $$ begin perform tests.claim('ann', 'ad'); end $$;
select is(pg_temp.import('ann', 'ad', '2026-03-02', '2026-03-01', '2026-03-03'), '(3,0,0)',
    'history goes before a claim');
select is(pg_temp.import('ann', 'ad', '2026-03-02', '2026-03-01'), '(0,2,0)', 'a repeat is known by its time');
select is(tests.claim('ann', 'ad'), 'already_claimed', 'the cooldown still runs from the claim');
select is(array[tests.claim('ann', 'ad', '2026-03-10 13:00Z'), tests.claim('ann', 'ad', '2026-03-10 15:00Z')],
    '{paid,already_claimed}', 'and max_per_user counts them all');

select is(pg_temp.import('ann', 'rare', '2020-01-01') || completions_left, '(1,0,0)2', 'a task may have an overall cap')
from tasks where task = 'rare';
select is(added, 2, 'history over that cap is still kept')
from import_completions('[{"user": "bob", "task": "rare"}, {"user": "cy", "task": "rare"}]');
select is(tests.claim('dee', 'rare'), 'task_sold_out', 'and has used it up');
select is(completions_left, 9, 'a cap that is set later counts them too')
from update_task('join', max_completions => 10);

do $$ begin
    perform tests.claim('bob', 'day'), tests.claim('cy', 'day');
    perform pg_temp.import('bob', 'day', variadic array(
        select '2026-03-0' || d from unnest('{9,1,3,8,2,4,7}'::int[]) d));
    perform pg_temp.import('cy', 'day', '2026-03-0' || d) from unnest('{9,1,3,8,2,4,7}'::int[]) d;
end $$;
select is(array_agg(streak order by period), '{1,2,3,4,1,2,3,4}', 'streaks are right in any order, for ' || user_ref)
from task_completions where user_ref in ('bob', 'cy') and task = 'day' group by user_ref;

do $$ begin perform pg_temp.import('dee', 'day', '2026-03-01T20:00Z'); perform upsert_user('dee', 'Asia/Tokyo'); end $$;
select is(pg_temp.import('dee', 'day', '2026-03-01T20:00Z'), '(0,1,0)', 'a repeat is known after a change of zone');

select alike(
    tests.import_refusal('import_completions', jsonb_build_array('{"user": "dee", "task": "join"}'::jsonb, item)),
    refusal || ': item 2: %', format('%s is refused by its place', item))
from (values
    ('{"user": "dee", "task": "day"}'::jsonb, 'missing_argument'), ('{"user": "dee"}', 'missing_argument'),
    ('{"user": "dee", "task": "day", "completed_at": "2026-04-01"}', 'future_history'),
    ('{"user": "dee", "task": "Day"}', 'unknown_task'), ('{"user": "nobody", "task": "join"}', 'unknown_user')
) bad (item, refusal);

do $$ begin perform erase_user('kei'); end $$;
select is(pg_temp.import('kei', 'day', '2026-03-01'), '(0,0,1)', 'those of an erased user are skipped');
select is_empty('select * from reconcile()', 'tallies and pools are consistent');

select * from finish();
rollback;
