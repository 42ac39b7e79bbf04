begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select earnest.create_currency('PTS', 0);
select earnest.create_task('join', 'PTS', 5), earnest.create_task('visit', 'PTS', 2, 'daily');
select earnest.upsert_user(name) from unnest('{ada, bob, cy, dee}'::text[]) name;

create temporary table first_claim as select * from earnest.claim_task('ada', 'visit', 'k');
select results_eq(
    'select user_ref, task, currency, amount, balance, completed_at, opens_again_at, replayed from first_claim',
    $$ values ('ada', 'visit', 'PTS', 2.0, 2.0, timestamptz '2026-06-10T12:00Z', timestamptz '2026-06-11Z', false) $$,
    'a claim says what it paid, and when the task opens again');
select bag_eq('select id, kind, to_user, amount, reason from earnest.transactions',
    $$ select id, 'task_reward' as kind, user_ref, amount, task from first_claim $$,
    'the ledger holds its reward, under the task''s name');
select bag_eq('select user_ref, period, claimed, transaction_id from earnest.task_completions',
    $$ select user_ref, date '2026-06-10', true as claimed, id from first_claim $$, 'the completion names the reward');
select throws_ok($$ select earnest.claim_task('ada', 'visit', 'other') $$, 'EA403',
    $$already_claimed: 'ada' has already completed 'visit', which opens again at 2026-06-11T00:00:00Z$$,
    'a second claim in the window is told when to come back');
select throws_like($$ select earnest.reverse_transaction(id, 'undo') from first_claim $$, 'not_undoable: %',
    'a task''s reward is not for the public undo functions');

-- Keys
select tests.set_clock('2026-06-11T12:00Z');
select is((earnest.grant_reward('ada', 'PTS', 100, 'k')).replayed, false, 'a claim''s key is free for the ledger');
select results_eq($$ select to_jsonb(c) from earnest.claim_task('ada', 'visit', 'k') c $$,
    $$ select to_jsonb(c) || '{"replayed": true}' from first_claim c $$,
    'a repeated key gets the first answer, though the window and the balance have moved on');
select is(earnest.balance('ada', 'PTS'), 102.0, 'and pays nothing');
select throws_like($$ select earnest.claim_task('ada', 'join', 'k') $$, $$idempotency_mismatch: %'k'%$$,
    'the same key for another task is refused');
select is((earnest.claim_task('bob', 'join', 'k')).replayed, false, 'keys are per user');
select is((earnest.claim_task('ada', 'visit', 'other')).replayed, false, 'a refused claim uses up no key');

select throws_like(format('select earnest.claim_task(%s)', arguments), error, format('(%s) is refused', arguments))
from (values
    ($$'nobody', 'join', 'k'$$, 'unknown_user: %'),
    ($$null, 'join', 'k'$$, 'missing_argument: user %'),
    ($$'cy', 'Join', 'k'$$, 'unknown_task: %'),
    ($$'cy', null, 'k'$$, 'missing_argument: task %'),
    ($$'cy', 'join', null$$, 'missing_argument: idempotency_key %'),
    ($$'cy', 'join', ''$$, 'invalid_name: idempotency_key %'),
    ($$'cy', 'join', repeat('k', 256)$$, 'limit_exceeded: idempotency_key %')
) c (arguments, error);

-- Suspension
select earnest.suspend_user('bob');
select is(tests.claim('bob', 'visit'), 'user_suspended', 'a suspended user claims nothing');
select is((earnest.claim_task('bob', 'join', 'k')).replayed, true, 'but still gets the answer to an earlier claim');
select earnest.unsuspend_user('bob');
select is(tests.claim('bob', 'visit'), 'paid', 'and claims again once the suspension is lifted');

-- Erasure
select earnest.upsert_user('cy', 'Pacific/Honolulu', telegram_id => 77);
select tests.claim('cy', 'join'), tests.claim('cy', 'visit');
select earnest.erase_user('cy')::text;
select is((select count(*) from earnest.task_completions where user_ref is null), 2::bigint,
    'an erased user''s claims stay, under no name');
select earnest.upsert_user('cy', 'Pacific/Kiritimati');
select is(tests.claim('cy', 'join'), 'already_claimed', 'someone who returns earns no one-time reward again');
select is((earnest.task_progress('cy', 'join')).state, 'completed', 'and their progress says so');
select is(tests.claim('cy', 'visit'), 'already_claimed',
    'nor the day''s reward, though it is tomorrow in their new zone');
select is(tests.claim('cy', 'visit', '2026-06-12T10:00Z'), 'paid', 'which is theirs once the old day has ended');

select earnest.erase_user('cy')::text;
select earnest.upsert_user('cy');
select is(tests.claim('cy', 'join'), 'already_claimed', 'a second erasure forgets nothing of the first');
select earnest.upsert_user('dee', telegram_id => 77);
select is(tests.claim('dee', 'join'), 'already_claimed',
    'someone who returns under another name is known by their Telegram id');

select is_empty('select * from earnest.reconcile()', 'all of this reconciles');

select * from finish();
rollback;
