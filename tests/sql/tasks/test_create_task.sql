begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select earnest.create_currency('PTS', 2);

select results_eq(
    $$ select repeats, budget, budget_left, arrival_kind, min_total, late_days
       from earnest.create_task('join', 'PTS', 5) $$,
    $$ values ('once', null::numeric, null::numeric, null, null::numeric, null::integer) $$,
    'a task pays once, without a budget, by default');
select results_eq(
    $$ select min_total, late_days from earnest.create_task('login', 'PTS', 5, arrival_kind => 'login') $$,
    'values (1.0, 1)', 'a task on arrivals takes a total of 1, from today and yesterday, by default');

select earnest.create_task('capped', 'PTS', 5, budget => 12), earnest.upsert_user('ada');
select tests.claim('ada', 'capped', '2026-06-11T12:00Z');
select results_eq(
    $$ select budget_left, created_at from earnest.create_task('capped', 'PTS', 5.00, 'once', 12.0) $$,
    $$ values (7.0, timestamptz '2026-06-10T12:00Z') $$,
    'creating a task again changes nothing, and refills no budget');

select throws_like(format('select earnest.create_task(%s)', arguments), error, format('(%s) is refused', arguments))
from (values
    ($$'join', 'PTS', 6$$, 'task_exists: %'),
    ($$'join', 'PTS', 5, 'daily'$$, 'task_exists: %'),
    ($$'join', 'PTS', 5, budget => 10$$, 'task_exists: %'),
    ($$'capped', 'PTS', 5$$, 'task_exists: %'),
    ($$null, 'PTS', 5$$, 'missing_argument: task %'),
    ($$'', 'PTS', 5$$, 'invalid_name: task %'),
    ($$repeat('x', 256), 'PTS', 5$$, 'limit_exceeded: task %'),
    ($$'t', 'pts', 5$$, 'unknown_currency: %'),
    ($$'t', 'PTS', 0$$, 'invalid_amount: amount %'),
    ($$'t', 'PTS', 'NaN'$$, 'invalid_amount: amount %'),
    ($$'t', 'PTS', 0.001$$, 'amount_too_precise: amount %'),
    ($$'t', 'PTS', 5, 'hourly'$$, 'invalid_argument: repeats %'),
    ($$'t', 'PTS', 5, budget => 0$$, 'invalid_amount: budget %'),
    ($$'t', 'PTS', 5, budget => 'Infinity'$$, 'invalid_amount: budget %'),
    ($$'t', 'PTS', 5, min_total => 10$$, 'missing_argument: arrival_kind %'),
    ($$'t', 'PTS', 5, late_days => 3$$, 'missing_argument: arrival_kind %'),
    ($$'t', 'PTS', 5, arrival_kind => 'k', min_total => 0$$, 'invalid_argument: min_total %'),
    ($$'t', 'PTS', 5, arrival_kind => 'k', min_total => 'NaN'$$, 'invalid_argument: min_total %'),
    ($$'t', 'PTS', 5, arrival_kind => 'k', late_days => 0$$, 'invalid_argument: late_days %'),
    ($$'t', 'PTS', 5, starts_on => 'infinity'$$, 'invalid_argument: starts_on %'),
    ($$'t', null, 5$$, 'missing_argument: currency %'),
    ($$'t', 'PTS', 5, ends_on => '-infinity'$$, 'invalid_argument: ends_on %'),
    ($$'t', 'PTS', 5, starts_on => '2026-06-02', ends_on => '2026-06-01'$$, 'conflicting_arguments: ends_on %'),
    ($$'t', 'PTS', 5, verified_by => 'magic'$$, 'invalid_argument: verified_by %'),
    ($$'t', 'PTS', 5, description => repeat('x', 1001)$$, 'limit_exceeded: description %'),
    ($$'t', 'PTS', 5, cooldown => '-1 second'$$, 'invalid_argument: cooldown %'),
    ($$'t', 'PTS', 5, cooldown => '-1 year 360 days'$$, 'invalid_argument: cooldown %'),
    ($$'t', 'PTS', 5, pending_for => '10 years 2 months'$$, 'invalid_argument: pending_for %'),
    ($$'t', 'PTS', 5, pending_for => '178000000 years'$$, 'invalid_argument: pending_for %'),
    ($$'t', 'PTS', 5, max_per_user => 0$$, 'invalid_argument: max_per_user %'),
    ($$'t', 'PTS', 5, max_completions => 2147483647$$, 'invalid_argument: max_completions %'),
    ($$'t', 'PTS', 5, max_per_window => 2$$, 'conflicting_arguments: % max_per_window'),
    ($$'t', 'PTS', 5, 'unlimited', max_per_window => 1$$, 'conflicting_arguments: % max_per_window'),
    ($$'t', 'PTS', 5, 'unlimited', arrival_kind => 'k'$$, 'conflicting_arguments: a task on arrivals %'),
    ($$'t', 'PTS', 5, arrival_kind => 'k', cooldown => '1 hour'$$, 'conflicting_arguments: a task on arrivals %'),
    ($$'t', 'PTS', 5, arrival_kind => 'k', measure => 'mean'$$, 'invalid_argument: measure %'),
    ($$'t', 'PTS', 5, arrival_kind => 'k', verified_by => 'nothing'$$, 'conflicting_arguments: % arrival_kind'),
    ($$'t', 'PTS', 5, requires => '{t}'$$, 'unknown_task: %'),
    ($$'t', 'PTS', 5, requires => '{null}'$$, 'missing_argument: task %'),
    ($$'t', 'PTS', 5, requires => array_fill('join'::text, '{101}')$$, 'limit_exceeded: requires %'),
    ($$'t', 'PTS', 5, verified_by => 'link'$$, 'missing_argument: url %'),
    ($$'t', 'PTS', 5, verified_by => 'link', url => 'ftp://example.org'$$, 'invalid_argument: url %'),
    ($$'t', 'PTS', 5, min_time => '1 minute'$$, 'conflicting_arguments: % min_time'),
    ($$'t', 'PTS', 5, verified_by => 'code'$$, 'missing_argument: secret %'),
    ($$'t', 'PTS', 5, verified_by => 'code', secret => ' '$$, 'invalid_argument: secret %'),
    ($$'t', 'PTS', 5, streak_bonuses => '[{"days": 2, "amount": 1}]'$$, 'conflicting_arguments: only a daily %')
) c (arguments, error);

select throws_like(format($$ select earnest.create_task('t', 'PTS', 5, 'daily', streak_bonuses => %L) $$, bonuses),
    error, format('the bonuses %s are refused', bonuses))
from (values
    ('{}', 'invalid_argument: streak_bonuses %'),
    ('[null]', 'invalid_argument: each item %'),
    ('[{"amount": 1}]', 'missing_argument: days %'),
    ('[{"days": 2}]', '%: a bonus''s amount %'),
    ('[{"days": 1.5, "amount": 1}]', 'invalid_argument: days %'),
    ('[{"days": 1e30, "amount": 1}]', 'invalid_argument: days %'),
    ('[{"days": 2, "amount": "NaN"}]', 'invalid_argument: amount %'),
    ('[{"days": 2, "amount": 0.001}]', 'amount_too_precise: %'),
    ('[{"days": 2, "freezes": 31}]', 'invalid_argument: freezes %'),
    ('[{"days": 2, "prize": 1}]', 'unknown_field: %'),
    ('[{"days": 2, "amount": 1}, {"days": 2.0, "freezes": 1}]', 'conflicting_arguments: %')
) c (bonuses, error);

select results_eq($$ select task collate "default" from earnest.list_tasks(page_size => 2) $$, array['capped', 'join'],
    'tasks are listed by name');
select results_eq($$ select task collate "default" from earnest.list_tasks('join') $$, array['login'], 'from a cursor');
select results_eq($$ select task, state from earnest.user_tasks('ada', page_size => 2) $$,
    $$ values ('capped', 'completed'), ('join', 'open') $$, 'a user''s tasks are listed with their progress');
select results_eq($$ select task from earnest.user_tasks('ada', 'join') $$, array['login'], 'from a cursor too');

select throws_like('delete from earnest_private.tasks', 'append_only: %', 'not even the owner deletes a task');

select has_index('earnest_private', relation, name, columns::name[], name || ' covers ' || columns)
    || e'\n' || index_is_unique('earnest_private', relation, name)
from (values
    ('task_attempts', 'uq_task_attempts_active', '{user_id, task_id}'),
    ('task_completions', 'uq_task_completions_attempt', '{attempt_id}'),
    ('task_completions', 'uq_task_completions_period', '{task_id, user_id, period, turn}'),
    ('task_completions', 'uq_task_completions_user_claim_key', '{user_id, claim_key_digest}')
) i (relation, name, columns);

select * from finish();
rollback;
