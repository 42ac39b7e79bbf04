begin;
set local search_path = earnest, tests, public;
select * from no_plan();
select set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), set_withdrawal_policy('PTS', fee => 1);
select fund_users('ann', 'bob', 'cy'), subscribe('app', '{withdrawal.approved, withdrawal.rejected}');
create temporary table asked as select n, ask_to_withdraw('ann', 10 * n) as id from generate_series(1, 6) n;
create function pg_temp.nth(integer) returns uuid language sql as 'select id from asked where n = $1';
create function pg_temp.review(n integer, decision text, version integer default 1) returns jsonb language sql as $$
    select jsonb_build_object('id', pg_temp.nth(n), 'decision', decision, 'version', version);
$$;

-- One at a time
select is(verdict('approve_withdrawal(pg_temp.nth(1), null)'), 'missing_argument', 'a review needs a version');
select is(verdict('approve_withdrawal(gen_random_uuid(), 1)'), 'unknown_withdrawal', 'and a withdrawal');
select is(concat_ws(' ', w.status, w.version, w.reviewer), 'approved 2 ' || session_user, 'it names its reviewer')
from approve_withdrawal(pg_temp.nth(1), 1) w;
select is(verdict('reject_withdrawal(pg_temp.nth(1), 1)'), 'stale_version', 'a stale screen is refused');
select is(verdict('approve_withdrawal(pg_temp.nth(1), 2)'), 'wrong_withdrawal_status', 'as is a second approval');
select is((reject_withdrawal(pg_temp.nth(1), 2, 'A bot')).reason, 'A bot', 'one that has not left can be rejected');
select is(verdict('reject_withdrawal(pg_temp.nth(1), 3)'), 'wrong_withdrawal_status', 'once');
select is(balance('ann', 'PTS'), 800.0, 'which refunds it');
select is(array(select concat_ws(' ', e ->> 'type', e #>> '{data,reason}') from received('app') e),
    '{withdrawal.approved, withdrawal.rejected A bot}', 'each decision is an event');
select is(array(select concat_ws(' ', before ->> 'status', after ->> 'status') from audit_log
    where subject = pg_temp.nth(1)::text order by id), '{pending approved, approved rejected}', 'and is audited');
select send_by_hand(pg_temp.nth(2))::text;
select is(verdict('reject_withdrawal(pg_temp.nth(2), 3)'), 'wrong_withdrawal_status', 'one that has left cannot be');

-- In bulk
select throws_like(
    format('select review_withdrawals(%L)', jsonb_build_array(pg_temp.review(3, 'approve'), item)),
    error || ': item 2: %', 'a bad item is named: ' || why
) from (values
    (pg_temp.review(4, 'reject', 2), 'stale_version', 'stale'),
    (pg_temp.review(3, 'reject'), 'stale_version', 'twice'),
    (pg_temp.review(4, null), 'invalid_argument', 'no decision'),
    (pg_temp.review(4, 'reject', null), 'missing_argument', 'no version'),
    (pg_temp.review(4, 'reject') || '{"id": "4"}', 'invalid_argument', 'no id'),
    (pg_temp.review(4, 'reject') || '{"why": "x"}', 'unknown_field', 'misspelt'),
    ('7', 'invalid_argument', 'no object')
) t (item, error, why);
select is(verdict($$review_withdrawals('{}')$$), 'invalid_argument', 'a batch is an array');
select is_empty($$ select * from review_withdrawals('[]') $$, 'which may be empty');
select is(array(select status from review_withdrawals(
    jsonb_build_array(pg_temp.review(4, 'reject') || '{"reason": "No"}', pg_temp.review(3, 'approve'))
)), '{rejected, approved}', 'a good one is decided in its order');
select is((get_withdrawal(pg_temp.nth(4))).reason, 'No', 'with its reasons');

-- Suspension and debt
select suspend_user('ann');
select is(verdict('approve_withdrawal(pg_temp.nth(5), 1)'), 'user_suspended', 'suspension stops an approval');
select is((get_withdrawal(pg_temp.nth(3))).waits_for, 'suspension', 'and a payout that has not left');
select is(verdict($$create_payout_batch('PTS')$$), 'nothing_to_pay', 'which no batch takes');
select unsuspend_user('ann'), reverse_transaction(s.id, 'fraud', clawback => true)
from transactions s where s.to_user = 'ann' and s.kind = 'grant';
select is(verdict('approve_withdrawal(pg_temp.nth(5), 1)'), 'user_in_debt', 'so does debt');
select is((get_withdrawal(pg_temp.nth(3))).waits_for, 'debt', 'until it is repaid');
select is(verdict($$create_payout_batch('PTS')$$), 'nothing_to_pay', 'and no batch takes that');

-- The queue
select is(array(select (amount, flags)::text from review_queue()), '{"(50,{debt})", "(60,{debt})"}',
    'the queue has what is pending, oldest first');
select is(jsonb_path_query_array(earlier, '$[*].status'), '["pending", "rejected", "approved", "paying", "rejected"]',
    'with the earlier withdrawals, newest first') from review_queue(pg_temp.nth(5));
select reject_withdrawal(pg_temp.nth(5), 1);
select is(array(select amount from review_queue(pg_temp.nth(5))), '{60}', 'a cursor outlasts its own review');
select is(verdict('review_queue(gen_random_uuid())'), 'invalid_cursor', 'but must be a withdrawal');

select create_task('work', 'PTS', 30, 'unlimited'), upsert_user('dee');
select earn('dee', 'work')::text, earn('dee', 'work'), claw_back(earn('dee', 'work'));
select transfer('bob', 'dee', 'PTS', 70, 't');
select refund((grant_reward('dee', 'PTS', 500, 'g1', reason => 'order')).id, 460, 'r1');
select refund((grant_reward('dee', 'PTS', 900, 'g2', reason => 'returned')).id, 900, 'r2');
create temporary table promised as
select id from grant_reward('dee', 'PTS', 9, 'g3', pending => true, reason => 'slow');
select refund(id, 4, 'r3'), post_pending(id) from promised;
select cancel_withdrawal(ask_to_withdraw('dee', 100)), ask_to_withdraw('dee', 100), set_clock('2026-06-10T12:01Z');
select grant_reward('dee', 'PTS', 999, 'afterwards');
select is(array(
    select concat_ws(' ', s ->> 'amount', s ->> 'kind', s ->> 'reason', s ->> 'from_user', s ->> 'count')
    from review_queue() q, jsonb_array_elements(q.sources) s where q.user_ref = 'dee'
), '{70 transfer bob 1, 60 task_reward work 2, 40 grant order 1, 5 grant slow 1}',
    'sources are what came in before the request, less what was undone');
select ask_to_withdraw('dee', 100)::text;
select is(array(select flags::text from review_queue() where user_ref = 'dee'),
    '{"{clawback}", "{repeated_request,clawback}"}', 'a request is repeated only if the first was not refunded');

select set_referral_policy('PTS', 1, 1, 'joining', max_per_hour => 1), fund_users('eve', 'fay');
select refer_in_turn('cy', 'first')::text, settle_rewards(), refer_in_turn('cy', 'eve'), refer_in_turn('cy', 'fay');
select settle_rewards(), reject_referral((get_referral('fay')).id, 'a bot');
select upsert_user('bob', telegram_id => 7), upsert_user('first'), move_telegram_id('first', 7);
select ask_to_withdraw(u, 5)::text from unnest('{bob, cy, eve, fay}'::text[]) u;
select is(array(select user_ref || ' ' || array_to_string(flags, ' ') from review_queue() where amount = 5),
    '{bob shared_past, cy referee_held referee_rejected, eve referral_held, fay referral_rejected}',
    'referrals are flagged on both sides');
select is_empty('select * from reconcile()', 'the books agree');

select * from finish();
rollback;
