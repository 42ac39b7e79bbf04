begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), create_currency('PTS', 2);
select upsert_user(name) from unnest('{ada, bob, cy}'::text[]) name;
select create_task('intro', 'PTS', 1), tests.claim('ada', 'intro');
select create_task('visit', 'PTS', 5, 'daily', description => 'Come by', cooldown => '1 hour', requires => '{intro}',
    streak_bonuses => '[{"days": 1, "amount": 2}]');
select claim_task('ada', 'visit', 'k');

create temporary table before as select * from tasks where task = 'visit';
select is(to_jsonb(update_task('visit', amount => 3)), to_jsonb(b) || '{"amount": 3}',
    'an edit keeps what it leaves out') from before b;
select results_eq($$ select amount, replayed from claim_task('ada', 'visit', 'k') $$, 'values (5.0, true)',
    'and what was paid');
select is(tests.claim('ada', 'visit', '2026-06-10T14:00Z'), 'already_claimed', 'it reopens no window');

select throws_like($$ select update_task('visit', budget => 6.99) $$, 'invalid_argument: % at least the 7.00 already %',
    'a first budget must cover what the task and its bonuses have paid');
select results_eq($$ select budget_left, completions_left from update_task('visit', budget => 10, max_completions => 5)
    $$, 'values (3.0, 4)', 'which counts against it, as do completions');
select is(tests.claim('ada', 'visit', '2026-06-11T12:00Z'), 'paid', 'the new amount fits');
select is(tests.claim('ada', 'visit', '2026-06-12T12:00Z'), 'budget_exhausted', 'once');
select is((update_task('visit', budget => 100)).budget_left, 90.0, 'a budget can be raised');
select is((update_task('visit', budget => 10)).budget_left, 0.0, 'and lowered to what was spent');
select throws_like($$ select update_task('visit', max_completions => 1) $$, 'invalid_argument: % at least the 2 %',
    'but no limit goes below that');
select results_eq($$
    select budget, cooldown, description, requires, streak_bonuses
    from update_task('visit', requires => '{}', clear => '{budget, cooldown, description, streak_bonuses}') $$,
    'values (null::numeric, null::interval, null::text, null::text[], null::jsonb)', 'terms can be removed');
select is(tests.claim('bob', 'visit'), 'paid', 'and then bind nobody');
select is((update_task('visit', budget => 20)).budget_left, 7.0, 'a budget that comes back counts all that was paid');

select throws_like(format('select update_task(%s)', arguments), error, format('(%s) is refused', arguments))
from (values
    ('null', 'missing_argument: task %'),
    ($$'other'$$, 'unknown_task: %'),
    ($$'visit', amount => 'NaN'$$, 'invalid_amount: amount %'),
    ($$'visit', budget => 'Infinity'$$, 'invalid_amount: budget %'),
    ($$'visit', amount => 0.001$$, 'amount_too_precise: %'),
    ($$'visit', ends_on => 'infinity'$$, 'invalid_argument: ends_on %'),
    ($$'visit', cooldown => '-1 year 360 days'$$, 'invalid_argument: cooldown %'),
    ($$'visit', streak_bonuses => '"x"'$$, 'invalid_argument: streak_bonuses %'),
    ($$'visit', secret => 'word'$$, 'conflicting_arguments: % secret'),
    ($$'visit', min_total => 1$$, 'conflicting_arguments: % min_total'),
    ($$'visit', clear => '{amount}'$$, 'invalid_argument: each of clear %'),
    ($$'visit', clear => '{null}'$$, 'invalid_argument: each of clear %'),
    ($$'visit', budget => 50, clear => '{budget}'$$, 'conflicting_arguments: budget %')
) c (arguments, error);

select is((pause_task('visit')).state, 'paused', 'a task can be paused');
select is(array[tests.claim('cy', 'visit'), (task_progress('cy', 'visit')).state], '{task_closed, paused}',
    'and then pays nobody');
select is((update_task('visit', amount => 1)).state, 'paused', 'an edit does not resume it');
select resume_task('visit');
select is(tests.claim('cy', 'visit'), 'paid', 'resume_task does');

select create_task('walk', 'PTS', 1, 'daily', arrival_kind => 'steps', min_total => 10), pause_task('walk');
select tests.walk('cy', '2026-06-12T13:00Z', 10), resume_task('walk'), tests.drain();
select is(tests.paid_windows('cy', 'walk'), '{}', 'arrivals during a pause pay nothing');
select tests.walk('cy', '2026-06-12T14:00Z', 1);
select is(tests.paid_windows('cy', 'walk'), '{2026-06-12}', 'but count in their window at the next arrival');

select is(array[(archive_task('visit')).state, (archive_task('visit')).state], '{archived, archived}',
    'archiving can be repeated');
select is(tests.claim('ada', 'visit'), 'task_closed', 'an archived task pays nobody');
select is(array(select task from user_tasks('ada')), '{intro, walk}', 'and is off users'' lists');
select ok((claim_task('ada', 'visit', 'k')).replayed, 'its claims are still replayed');
select throws_like(format($$ select %s('visit') $$, f), 'task_closed: % archived', f || ' refuses it')
from unnest('{update_task, pause_task, resume_task}'::text[]) f;

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
