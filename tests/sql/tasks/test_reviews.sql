begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), tests.subscribe('app');
select upsert_user(name) from unnest('{ada, bob, cy, dee}'::text[]) name;
select create_task('post', 'PTS', 5, 'daily', verified_by => 'review');

create function pg_temp.waiting(p_user_ref text) returns uuid language sql as $$
    select p.id from list_proofs() p where p.user_ref = p_user_ref;
$$;

select is(array[tests.prove('ada', 'post', null), tests.prove('ada', 'post', ''),
    tests.prove('ada', 'post', repeat('x', 2001))], '{missing_argument, invalid_argument, limit_exceeded}',
    'a proof is some text');
create temporary table submitted as select * from claim_task('ada', 'post', 'k', 'my post');
select results_eq('select id, amount, state, replayed from submitted',
    $$ values (null::uuid, null::numeric, 'verifying', false) $$, 'submitting pays nothing yet');
select results_eq($$ select attempt_id, state, replayed from claim_task('ada', 'post', 'k', 'my post') $$,
    $$ select attempt_id, state, true from submitted $$, 'its key is replayed');
select throws_like($$ select claim_task('ada', 'post', 'k', 'another') $$, 'idempotency_mismatch: %',
    'for the same proof only');
select is(tests.prove('ada', 'post', 'another'), 'being_verified', 'one proof waits at a time');

select tests.prove('cy', 'post', 'of cy', '2026-06-10T13:00Z'), tests.prove('bob', 'post', 'of bob');
select start_task('dee', 'post');
select is(array(select proof from list_proofs()), '{my post, of cy, of bob}', 'proofs are listed oldest first');
select is(array(select proof from list_proofs(pg_temp.waiting('cy'), 1)), '{of bob}', 'from a cursor');
select throws_like($$ select approve_proof((task_progress('dee', 'post')).attempt_id) $$, 'not_in_review: % started%',
    'an attempt without a proof is not approved');

select tests.set_clock('2026-06-13T12:00Z'), tests.drain('task-attempts');
select is((task_progress('ada', 'post')).state, 'verifying', 'a proof does not expire');
select results_eq('select a.state, a.reviewer from submitted s, approve_proof(s.attempt_id) a',
    $$ values ('completed', session_user::text collate "default") $$, 'approval notes who reviewed');
select is(tests.paid_windows('ada', 'post'), '{2026-06-10}', 'and pays for the day of the submission');
select approve_proof(attempt_id) from submitted;
select is(balance('ada', 'PTS'), 5.0, 'once');
select results_eq($$ select state, amount, replayed from claim_task('ada', 'post', 'k', 'my post') $$,
    $$ values ('completed', 5.0, true) $$, 'the key now answers with the reward');
select throws_like('select reject_proof(attempt_id) from submitted', 'not_in_review: % completed%',
    'an approved proof is not rejected');
select is(array(select proof from list_proofs((select attempt_id from submitted))), '{of cy, of bob}',
    'a cursor outlives its review');
select is((task_progress('ada', 'post')).state, 'open', 'today is still open');

create temporary table rejected as select * from reject_proof(pg_temp.waiting('bob'), 'blurred');
select results_eq($$ select r.state, r.reason from rejected a, reject_proof(a.id, 'other') r $$,
    $$ values ('failed', 'blurred') $$, 'a rejection keeps its first reason');
select is(array_agg(e #>> '{data,reason}'), '{blurred}', 'and is announced once')
from tests.received('app') e where e ->> 'type' = 'task.failed';
select throws_like('select approve_proof(id) from rejected', 'not_in_review: % failed%', 'and is final');
select is(tests.prove('bob', 'post', 'sharper'), 'verifying', 'but the user may submit again');

select suspend_user('cy');
select throws_like($$ select approve_proof(pg_temp.waiting('cy')) $$, 'user_suspended: %', 'suspension stops approval');
select unsuspend_user('cy'), update_task('post', budget => 5);
select throws_like($$ select approve_proof(pg_temp.waiting('cy')) $$, 'budget_exhausted: %', 'as does a spent budget');
select update_task('post', amount => 7, budget => 50, ends_on => '2026-06-11'), pause_task('post');
select throws_like($$ select approve_proof(pg_temp.waiting('cy')) $$, 'task_closed: % paused', 'and a pause');
select resume_task('post'), approve_proof(pg_temp.waiting('cy'));
select is(balance('cy', 'PTS'), 7.0, 'the proof waits, and is paid today''s amount even after the task has ended');

create temporary table orphan as select pg_temp.waiting('bob') as id;
select erase_user('bob')::text, erase_user('ada')::text;
select bag_eq('select proof, reason from earnest_private.task_attempts where num_nonnulls(proof, reason) > 0',
    $$ values ('of cy', null) $$, 'erasure deletes proofs and reasons, whatever became of them');
select is_empty('select * from list_proofs()', 'and takes the user out of the queue');
select throws_like('select approve_proof(id) from orphan', 'not_in_review: % expired%', 'for good');

select throws_like('select ' || call, error, call || ' is refused')
from (values
    ('approve_proof(null)', 'missing_argument: id %'),
    ('reject_proof(gen_random_uuid())', 'unknown_attempt: %'),
    ($$reject_proof(id, repeat('x', 256)) from orphan$$, 'limit_exceeded: reason %'),
    ('list_proofs(gen_random_uuid())', 'invalid_cursor: %'),
    ('list_proofs(page_size => -1)', 'invalid_argument: page_size %')
) c (call, error);

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
