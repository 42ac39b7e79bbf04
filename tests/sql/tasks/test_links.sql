begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), tests.subscribe('app'), create_currency('PTS', 0);
select upsert_user(name) from unnest('{ada, bob, cy}'::text[]) name;
select create_task('read', 'PTS', 5, 'daily', verified_by => 'link', url => 'https://example.org/?a={attempt}',
    min_time => '30 seconds');

select is(tests.claim('ada', 'read'), 'no_attempt', 'a link that was never opened pays nothing');
create temporary table started as select * from start_task('ada', 'read');
select results_eq('select state, url, ready_at, expires_at from started',
    $$ select 'started', 'https://example.org/?a=' || id, timestamptz '2026-06-10T12:00:30Z',
        timestamptz '2026-06-10T13:00:30Z' from started $$,
    'starting gives the address, and when the task can be claimed');
select results_eq($$ select state, attempt_id from task_progress('ada', 'read') $$,
    $$ select 'started', id from started $$, 'progress names the attempt');
select is(tests.claim('ada', 'read', '2026-06-10T12:00:29.999999Z'), 'claimed_too_soon', 'the time must have passed');
select results_eq($$ select id, ready_at from start_task('ada', 'read') $$, 'select id, ready_at from started',
    'starting again returns the same attempt');
select is(tests.prove('ada', 'read', 'x'), 'conflicting_arguments', 'a link takes no proof');
select is(tests.claim('ada', 'read', '2026-06-10T12:00:30Z'), 'paid', 'then the claim pays');
select results_eq('select a.state, a.finished_at, a.transaction_id from started s, get_attempt(s.id) a',
    $$ select 'completed', completed_at, transaction_id from task_completions $$, 'and completes the attempt');
select throws_like($$ select start_task('ada', 'read') $$, 'already_claimed: %', 'no attempt starts until it reopens');
select is(tests.claim('ada', 'read', '2026-06-11T12:00Z'), 'no_attempt', 'the next day takes an attempt of its own');

select start_task('bob', 'read'), start_task('cy', 'read');
select is(tests.claim('bob', 'read', '2026-06-11T13:00:30Z'), 'no_attempt',
    'an attempt is over at its time, though no worker has run');
select is((task_progress('bob', 'read')).state, 'open', 'and progress says so');
select is((start_task('bob', 'read')).started_at, '2026-06-11T13:00:30Z', 'a new one starts from nothing');
select is(run_step('task-attempts'), 1, 'the worker ends the overdue attempts that are left');
select bag_eq('select user_ref, state, finished_at is not null from task_attempts',
    $$ values ('ada', 'completed', true), ('bob', 'expired', true), ('bob', 'started', false), ('cy', 'expired', true)
    $$, 'and no other');
select is(array_agg((e ->> 'type') || ' ' || (e #>> '{data,user_ref}')),
    '{task.started ada, task.completed ada, task.started bob, task.started cy, task.expired bob, task.started bob,
        task.expired cy}', 'the app hears of each step once')
from tests.received('app') e where e ->> 'type' like 'task.%';

select tests.set_clock('2026-06-11T23:59:50Z'), start_task('cy', 'read');
select tests.claim('cy', 'read', '2026-06-12T00:01Z');
select is(tests.paid_windows('cy', 'read'), '{2026-06-12}', 'a link counts for the day of its claim');

select create_task('plain', 'PTS', 1), create_task('check-in', 'PTS', 1, verified_by => 'nothing'),
    create_task('spent', 'PTS', 5, budget => 4, verified_by => 'link', url => 'https://example.org');
select suspend_user('bob');
select throws_like('select ' || call, error, call || ' is refused')
from (values
    ($$start_task('ada', 'plain')$$, 'task_not_startable: %'),
    ($$start_task('ada', 'check-in')$$, 'task_not_startable: %'),
    ($$start_task('ada', 'spent')$$, 'budget_exhausted: %'),
    ($$start_task('bob', 'read')$$, 'user_suspended: %'),
    ($$start_task(null, 'read')$$, 'missing_argument: user %'),
    ($$start_task('ada', null)$$, 'missing_argument: task %'),
    ('get_attempt(null)', 'missing_argument: id %'),
    ('get_attempt(gen_random_uuid())', 'unknown_attempt: %')
) c (call, error);
select is(tests.claim('ada', 'check-in'), 'paid', 'a check-in takes only a claim');

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
