begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select earnest.create_currency('PTS', 2);
select count(earnest.upsert_user('u' || n))::text from generate_series(1, 40) n;

create function pg_temp.spend_budget(amount numeric, budget numeric) returns text language plpgsql as $$
declare
    v_task text := (earnest.create_task(gen_random_uuid()::text, 'PTS', amount, budget => budget)).task;
    v_answers text[] := array(select tests.claim('u' || n, v_task) from generate_series(1, 40) n);
    v_paid integer := cardinality(array_positions(v_answers, 'paid'));
begin
    return format('%s paid, then %s; %s left', v_paid, v_answers[v_paid + 1],
        (select trim_scale(t.budget_left) from earnest.tasks t where t.task = v_task));
end;
$$;

select is(pg_temp.spend_budget(amount, budget), format('%s paid, then budget_exhausted; %s left', paid, rest),
    format('a budget of %s pays %s rewards of %s', budget, paid, amount))
from (values (3, 100, 33, 1), (3, 3, 1, 0), (3, 2.99, 0, 2.99), (1, 15, 15, 0), (1, 16, 16, 0), (1, 17, 17, 0),
    (0.07, 1, 14, 0.02))
    c (amount, budget, paid, rest);

select earnest.create_task('vast', 'PTS', 0.01, budget => 1e35);
select tests.claim('u1', 'vast');
select is((select budget_left from earnest.tasks where task = 'vast'), 1e35 - 0.01, 'a vast budget is counted exactly');

select earnest.create_task('visit', 'PTS', 5, 'daily', budget => 10);
select earnest.claim_task('u1', 'visit', 'k'), earnest.suspend_user('u2');
select earnest.claim_task('u1', 'visit', 'k'), tests.claim('u1', 'visit'), tests.claim('u2', 'visit');
select is((select budget_left from earnest.tasks where task = 'visit'), 5.0,
    'replays and refusals take nothing from a budget');
select is((earnest.task_progress('u3', 'visit')).state, 'open', 'a task is open while one reward is left');
select is(tests.claim('u3', 'visit'), 'paid', 'and pays it');
select is((earnest.task_progress('u4', 'visit')).state, 'budget_exhausted',
    'progress then says that the budget is spent');
select is((earnest.task_progress('u3', 'visit')).state, 'completed', 'but not to someone who was paid');
select is((earnest.claim_task('u1', 'visit', 'k')).replayed, true, 'a paid claim is still replayed');
select is(tests.claim('u1', 'visit', '2026-06-11T12:00Z'), 'budget_exhausted', 'a budget spans all windows');

select earnest.create_task('walk', 'PTS', 5, 'daily', budget => 17, arrival_kind => 'steps');
select tests.report(tests.sample(name, '2026-06-11T12:00Z')) from unnest('{u9, u8, u7, u6, u5}'::text[]) name;
select tests.claim('u5', 'walk');
select tests.drain();
select bag_eq($$ select user_ref from earnest.task_completions where task = 'walk' $$, array['u5', 'u9', 'u8'],
    'the worker shares a budget with claims, and pays in order of arrival');
select is(tests.marked_days('u6'), '{2026-06-11}', 'an arrival that finds the budget spent still gets its marker');
select is((select due + scheduled + set_aside from earnest.queues where queue = 'arrivals'), 0::bigint,
    'and leaves the queue');

select is_empty('select * from earnest.reconcile()', 'all of this reconciles');

select * from finish();
rollback;
