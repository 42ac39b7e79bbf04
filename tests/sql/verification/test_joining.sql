begin;
set local search_path = earnest, tests, public;
select * from no_plan();

do $$ begin
    perform set_clock('2026-05-01 12:00Z'), create_currency('pts', 0), upsert_user('ann', telegram_id => 99);
    perform create_task('join', 'pts', 5, verified_by => 'channel', chat => '@News');
end $$;

select is(check_claim(id, 'join', member::jsonb), outcome, format('%s: %s', member, outcome))
from (values
    (1, '{"status": "creator"}', 'completed'), (2, '{"status": "administrator"}', 'completed'),
    (3, '{"status": "member"}', 'completed'), (4, '{"status": "restricted", "is_member": true}', 'completed'),
    (5, '{"status": "restricted", "is_member": false}', 'failed not_a_member'),
    (6, '{"status": "restricted", "is_member": null}', 'failed not_a_member'),
    (7, '{"status": "left"}', 'failed not_a_member'), (8, '{"status": "kicked"}', 'failed not_a_member'),
    (9, '{"status": "visitor"}', 'failed could_not_be_checked'), (10, 'null', 'failed could_not_be_checked')
) t (id, member, outcome);
select set_eq($$ select user_ref from wallet_user_balances where balance = 5 $$, '{u1, u2, u3, u4}'::text[],
    'only members are paid');
select is(check_answer(null), null, 'with no must_stay, nothing more is asked');

select is(check_claim(7, 'join', null, status, description), 'failed could_not_be_checked', description || ': no pay')
from (values
    (400, 'Bad Request: PARTICIPANT_ID_INVALID'), (400, 'Bad Request: member not found'),
    (400, 'Bad Request: user not found'), (400, 'Bad Request: member list is inaccessible'),
    (400, 'Bad Request: chat not found'), (403, 'Forbidden: bot was kicked from the channel chat')
) t (status, description);
select set_eq('select last_error from list_dead_messages()', array[
    'Bad Request: member list is inaccessible', 'Bad Request: chat not found',
    'Forbidden: bot was kicked from the channel chat'
], 'the operator sees the refusals that are theirs to mend');
select is(unreachable_reason, null, 'none makes the user unreachable') from get_user('u7');
select is(check_claim(7, 'join'), 'completed', 'and the user may try again');
do $$ begin perform retry_dead_messages(), check_answer('{"status": "member"}') from generate_series(1, 3); end $$;
select is(balance('u7', 'pts'), 5.0, 'an old check that is retried by hand pays nothing more');

create function pg_temp.after_a_fault(p_id bigint, p_status integer) returns text language plpgsql as $$
declare
    v_first text := check_claim(p_id, 'join', null, p_status);
begin
    perform bot_wait('10 seconds'), check_answer('{"status": "member"}');
    return v_first || ', then ' || balance('u' || p_id, 'pts');
end;
$$;
select is(pg_temp.after_a_fault(id, status), 'verifying, then 5', format('the answer %L is tried again', status))
from (values (20, 502), (21, null), (22, 429), (23, 401)) t (id, status);

do $$ begin perform claim_task('ann', 'join', 'k'); end $$;
select throws_like($$ select claim_task('ann', 'join', 'l') $$, 'being_verified: %', 'one check at a time');
do $$ begin perform bot_wait('1 second'), claim_telegram_call(1, gen_random_uuid()); end $$;
do $$ begin perform bot_wait('31 seconds'), bot_membership(99, 'kicked', 1, 1); end $$;
select is(check_answer('{"status": "member"}'), '{"chat_id": "@News", "user_id": 99}',
    'a check whose worker died is made again, even if the user has blocked the bot');
select results_eq($$ select state, amount, replayed from claim_task('ann', 'join', 'k') $$,
    $$ values ('completed', 5.0, true) $$, 'and the claim''s key tells how it ended');

select is(check_claim(30, 'join', null, 502), 'verifying', 'in an outage');
do $$ begin perform bot_wait('1 hour'), drain('task-attempts'); end $$;
select is(check_answer('{"status": "member"}'), null, 'a check is given up after an hour');
select is(check_claim(30, 'join'), 'completed', 'and the user may try again');

do $$ begin perform upsert_user('u31', telegram_id => 31), claim_task('u31', 'join', 'k'), pause_task('join'); end $$;
do $$ begin perform check_answer('{"status": "member"}'); end $$;
select results_eq($$ select state, reason from task_attempts where user_ref = 'u31' $$,
    $$ values ('failed', 'paused') $$, 'a task that was paused meanwhile does not pay');
do $$ begin perform resume_task('join'), claim_task('u31', 'join', 'l'), erase_user('u31'); end $$;
select is(check_answer('{"status": "member"}'), null, 'nothing is asked about an erased user');
select is_empty('select * from reconcile()', 'the books agree');

select * from finish();
rollback;
