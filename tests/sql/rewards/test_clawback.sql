begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select create_currency('PTS', 0), count(upsert_user(u)) from unnest('{ada, bob, cy, dee, eve}'::text[]) u;
select create_task('now', 'PTS', 10, budget => 100), create_task('slow', 'PTS', 5, pending_for => '1 day');
create temporary table paid as
select u as who, t as task, tests.earn(u, t) as id
from unnest('{ada, bob, cy, dee, eve}'::text[]) u, unnest('{now, slow}'::text[]) t;
create function pg_temp.reward(text, text) returns uuid language sql as $$
    select id from paid where (who, task) = ($1, $2);
$$;

select is(tests.verdict($$spend('ada', 'PTS', 11, 'k')$$), 'insufficient_funds', 'a pending reward cannot be spent');
select is(tests.verdict(format(call, pg_temp.reward('ada', task))), 'not_undoable', call || ' refuses a reward')
from (values ('void_pending(%L)', 'slow'), ($$refund(%L, 1, 'k')$$, 'slow'), ($$refund(%L, 1, 'k')$$, 'now'),
    ($$reverse_transaction(%L, 'k')$$, 'now')) c (call, task);

-- Posted
select spend('ada', 'PTS', 8, 'k'), tests.subscribe('taken', '{reward.taken_back}');
select is(concat_ws(' ', c.user_ref, c.amount, c.was_pending, c.reason), 'ada 10 f fraud',
    'a clawback says what it took') from claw_back(pg_temp.reward('ada', 'now'), 'fraud') c;
select is((claw_back(pg_temp.reward('ada', 'now'), 'again')).reason, 'fraud', 'a repeat gets the first answer');
select is(tests.points_of('ada'), '{-8}', 'it is taken once, into debt');
select is((select count(*) from tests.received('taken')), 1::bigint, 'with one event');
select is(tests.claim('ada', 'now'), 'already_claimed', 'the task stays done');
select is((select budget_left from tasks where task = 'now'), 50.0, 'and the budget used');

-- Pending
select is((claw_back(pg_temp.reward('bob', 'slow'))).was_pending, true, 'a pending reward is voided');
select is(tests.verdict(format('post_pending(%L)', pg_temp.reward('bob', 'slow'))), 'not_pending', 'for good');
select is((post_pending(pg_temp.reward('ada', 'slow'))).balance, -3.0, 'one can be posted early, and repays debt');
select suspend_user('cy'), suspend_user('dee'), erase_user('dee'), erase_user('eve');
select tests.settle_rewards('24 hours');
select bag_eq($$ select who, state from paid join transactions using (id) where task = 'slow' $$,
    $$ values ('ada', 'posted'), ('bob', 'voided'), ('cy', 'pending'), ('dee', 'voided'), ('eve', 'posted') $$,
    'at its time it is posted, unless the user is suspended');
select is((claw_back(pg_temp.reward('dee', 'slow'))).reason, 'erased while suspended',
    'erasing a suspended user takes it back, on record');
select claw_back(pg_temp.reward('cy', 'now'));
select is(tests.points_of('cy'), '{0}', 'a suspension does not stop a clawback');

select spend('bob', 'PTS', 10, 'all'), erase_user('bob'), claw_back(pg_temp.reward('bob', 'now')), upsert_user('bob');
select is(tests.points_of('bob'), '{-10}', 'nor does erasure');

select is(tests.verdict(call), error, call || ' is ' || error)
from (values
    ('claw_back(null)', 'missing_argument'), ('claw_back(gen_random_uuid())', 'unknown_transaction'),
    ($$claw_back((grant_reward('ada', 'PTS', 1, 'gift')).id)$$, 'not_a_reward'),
    ($$claw_back((select id from transactions where kind = 'reversal' limit 1))$$, 'not_a_reward'),
    ($$claw_back(pg_temp.reward('eve', 'now'), '')$$, 'invalid_name')
) c (call, error);

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
