begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), upsert_user('ada'), upsert_user('bob');
select create_task('visit', 'PTS', 5, 'daily', budget => 100, pending_for => '2 days',
    streak_bonuses => '[{"days": 1, "amount": 20}]');

create temporary table first_claim as select * from claim_task('ada', 'visit', 'k');
select results_eq('select state, amount, balance, pending_until from first_claim',
    $$ values ('completed', 5.0, null::numeric, timestamptz '2026-06-12T12:00Z') $$,
    'a claim says until when its reward waits');
select is(tests.claim('ada', 'visit'), 'already_claimed', 'the task is completed meanwhile');
select is((select budget_left from tasks), 75.0, 'and the budget is charged');

select claw_back((claim_task('bob', 'visit', 'k')).id), update_task('visit', clear => '{pending_for}');
select is(array[tests.claim('bob', 'visit'), (select budget_left::text from tasks)], '{already_claimed, 50}',
    'a clawback gives back neither the window nor the budget');
select tests.set_clock('2026-06-12T11:59:59Z'), tests.drain('pending-postings');
select is(balance('ada', 'PTS'), 0.0, 'neither reward nor bonus counts early, though the task has been edited');
select tests.set_clock('2026-06-12T12:00Z'), tests.drain('pending-postings');
select is(array[balance('ada', 'PTS'), balance('bob', 'PTS')], '{25, 0}', 'then what was not clawed back is posted');
select is(to_jsonb(claim_task('ada', 'visit', 'k')), to_jsonb(c) || '{"replayed": true}',
    'a repeated key still gets the first answer') from first_claim c;

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
