begin;
set local search_path = earnest, tests, public;
select * from no_plan();

do $$ begin perform set_clock('2026-05-01 12:00:00.5Z'), create_currency('pts', 0); end $$;

-- Makes the user u# and a task t# that takes a stay of ten hours, and runs the calls, in which # stands for a new
-- number. Returns whether the reward was "kept", "taken" once, or "never" paid.
create temp sequence cases;
create function pg_temp.fate(p_calls text, p_terms text default $$chat => '@News'$$)
returns text language plpgsql as $$
declare
    v_n text := nextval('cases');
begin
    perform discard_messages('telegram:checks'), upsert_user('u' || v_n, telegram_id => v_n::bigint);
    execute format(
        $q$select create_task('t%s', 'pts', 5, verified_by => 'channel', must_stay => '10 hours', %s)$q$, v_n, p_terms
    );
    execute 'select ' || replace(p_calls, '#', v_n);
    return case (balance('u' || v_n, 'pts'), (select count(*) from clawbacks c where c.user_ref = 'u' || v_n))::text
        when '(5,0)' then 'kept' when '(0,1)' then 'taken' when '(0,0)' then 'never'
    end;
end;
$$;

create function pg_temp.forget_checks() returns void language sql set search_path = earnest_private as $$
    select delete_messages(array(select m.id from outbox_messages m where m.lane = 'telegram:checks'));
$$;

select is(pg_temp.fate($$check_claim(#, 't#'), $$ || calls), fate, story)
from (values
    ('leaving takes the reward back', 'taken', $$bot_wait('1 hour'), check_change(#)$$),
    ('so does leaving in the very second of the check', 'taken', $$check_change(#)$$),
    ('and in the last minute', 'taken', $$bot_wait('9:59'), check_change(#)$$),
    ('and being banned', 'taken', $$check_change(#, '{"status": "kicked"}')$$),
    ('and leaving while restricted', 'taken', $$check_change(#, '{"status": "restricted", "is_member": false}')$$),
    ('being restricted does not', 'kept', $$check_change(#, '{"status": "restricted", "is_member": true}')$$),
    ('nor an unknown status', 'kept', $$check_change(#, '{"status": "visitor"}')$$),
    ('nor leaving another chat', 'kept', $$check_change(#, p_chat => '{"id": -7, "username": "other"}')$$),
    ('nor another''s leaving', 'kept', $$check_change(1000#)$$),
    ('nor leaving afterwards', 'kept', $$bot_wait('10:00:01'), check_change(#)$$),
    ('nor late news of leaving before', 'kept', $$check_change(#, p_ago => '1 minute')$$),
    ('late news of leaving in time does', 'taken', $$bot_wait('20 hours'), check_change(#, p_ago => '11 hours')$$),
    ('coming back does not undo it', 'taken', $$check_change(#), check_change(#, '{"status": "member"}')$$),

    ('the second look finds who left unseen', 'taken', $$bot_wait('9 hours'), check_answer('{"status": "left"}')$$),
    ('it is not made early', 'kept', $$bot_wait('8:59'), check_answer('{"status": "left"}')$$),
    ('nor once the time is up', 'kept', $$bot_wait('10 hours'), check_answer('{"status": "left"}')$$),
    ('nor heeded if answered after that', 'kept',
        $$bot_wait('9:59:50'), check_answer('{"status": "left"}', p_takes => '15 seconds')$$),
    ('a member passes it', 'kept', $$bot_wait('9 hours'), check_answer('{"status": "member"}')$$),
    ('a refusal is no penalty', 'kept',
        $$bot_wait('9 hours'), check_answer(null, 400, 'Bad Request: member not found')$$),
    ('nor is an unknown status', 'kept', $$bot_wait('9 hours'), check_answer('{"status": "visitor"}')$$),
    ('a look that failed is made again', 'taken',
        $$bot_wait('9 hours'), check_answer(null, 400, 'Bad Request: PARTICIPANT_ID_INVALID'), bot_wait('5 seconds'),
        check_answer('{"status": "left"}')$$),
    ('an update and then the look take it once', 'taken',
        $$check_change(#), check_change(#), bot_wait('9 hours'), check_answer('{"status": "left"}')$$),
    ('as do the look and then an update', 'taken',
        $$bot_wait('9 hours'), check_answer('{"status": "left"}'), check_change(#)$$),

    ('the channel that was joined counts after the task has moved on', 'taken',
        $$update_task('t#', chat => '@other'), check_change(#)$$),
    ('and the new one does not', 'kept',
        $$update_task('t#', chat => '@other'), check_change(#, p_chat => '{"id": -7, "username": "other"}')$$),
    ('another account of the user''s is free to leave', 'kept',
        $$upsert_user('u#', telegram_id => 1000#), check_change(1000#)$$),
    ('giving up the account escapes no update', 'taken', $$upsert_user('u#', telegram_id => 1000#), check_change(#)$$),
    ('another account is free to leave after the checks were deleted', 'kept',
        $$upsert_user('u#', telegram_id => 1000#), pg_temp.forget_checks(), check_change(1000#)$$),
    ('handing the account to another user escapes no update', 'taken',
        $$upsert_user('v#'), move_telegram_id('v#', #), check_change(#)$$),
    ('and no second look', 'taken',
        $$upsert_user('v#'), move_telegram_id('v#', #), bot_wait('9 hours'), check_answer('{"status": "left"}')$$)
) t (story, fate, calls);

select is(pg_temp.fate($$check_claim(#, 't#'), check_change(#)$$, $$chat => '-100'$$), 'taken',
    'a chat may be named by its id');
select is(pg_temp.fate($$check_claim(#, 't#'), check_change(#), bot_wait('1 day'), drain('pending-postings')$$,
    $$chat => '@News', pending_for => '10 hours'$$), 'taken', 'a reward that is pending never counts');
select is(pg_temp.fate($$claim_task('u#', 't#', 'k'), check_answer('{"status": "member"}', p_acts => false),
    check_change(#)$$), 'taken', 'leaving between the check and the payment is leaving too');
select is(pg_temp.fate($$claim_task('u#', 't#', 'k'), check_change(#), check_answer('{"status": "member"}')$$), 'kept',
    'leaving before the check is not');

select is(pg_temp.fate($$claim_task('u#', 't#', 'k'), update_task('t#', chat => '@other'),
    check_answer('{"status": "member"}'), upsert_user('u#', telegram_id => 1000#), bot_wait('9 hours')$$), 'kept',
    'when the task''s chat and the user''s account change');
select is(check_answer('{"status": "member"}'), jsonb_build_object('chat_id', '@News', 'user_id', currval('cases')),
    'the second look asks what the first did');

do $$ begin
    perform check_claim(5000, 't1'), erase_user('u5000'), upsert_user('back', telegram_id => 5000);
    perform check_change(5000);
end $$;
select is(count(*), 1::bigint, 'someone who was erased, returned and left loses the reward')
from clawbacks where user_ref is null;
select throws_like($$ select claim_task('u1', 't1', 'again') $$, 'already_claimed: %', 'nobody earns it a second time');
select is_empty('select * from reconcile()', 'the books agree');

select * from finish();
rollback;
