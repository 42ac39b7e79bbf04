begin;
set local search_path = earnest, tests, public;
select plan(11);

do $$ begin
    perform set_clock('2026-05-01 12:00Z'), create_currency('pts', 0), upsert_user('ann'), upsert_user('bob');
    perform create_task('hidden', 'pts', 1, 'daily'), create_task('visit', 'pts', 1, 'daily', verified_by => 'nothing');
    perform create_task('post', 'pts', 1, verified_by => 'review', requires => '{hidden, visit}');
end $$;

select is(waits_for, '{visit}', 'a user is told only of prerequisites that they are shown')
from shown_tasks('ann') where task = 'post';
select throws_ok($$ select claim_open_task('ann', 'post', 'k', 'proof') $$, 'EA409',
    $$task_locked: the task 'post' first requires visit$$, 'by a claim too');
do $$ begin perform claim_open_task('ann', 'visit', 'a'); end $$;
select results_eq($$ select state, waits_for from shown_tasks('ann') where task = 'post' $$,
    $$ values ('locked', '{}'::text[]) $$, 'a hidden one still locks the task');
select throws_ok($$ select start_open_task('ann', 'post') $$, 'EA409',
    $$task_locked: the task 'post' first requires something else$$, 'and no refusal names it');
select throws_ok($$ select start_task('ann', 'post') $$, 'EA409',
    $$task_locked: the task 'post' first requires hidden$$, 'but to the back end');
select throws_like($$ select start_open_task('ann', 'hidden') $$, 'unknown_task: %', 'it cannot be started');

do $$ begin perform claim_task('ann', 'hidden', 'b'); end $$;
select results_eq($$ select task from shown_streaks('ann') $$, '{visit}'::text[], 'its streak is not shown');
create temp table sent as select attempt_id as id from claim_open_task('ann', 'post', 'c', 'proof');
select isnt((reject_proof(id, 'blurred')).reviewer, null, 'a review has a reviewer') from sent;
select results_eq($$ select a.reason, a.reviewer from sent, own_attempt('ann', sent.id) a $$,
    $$ values ('blurred', null) $$, 'whom the user does not see');
select throws_like($$ select own_attempt('bob', id) from sent $$, 'unknown_attempt: %', 'nobody sees another''s');

do $$ begin perform upsert_user('newcomer'), start_open_task('ann', 'post'); end $$;
select throws_like($$ select start_task('newcomer', 'post') $$, '%requires%hidden%',
    'a user''s own call hides nothing from the back end''s next');

select * from finish();
rollback;
