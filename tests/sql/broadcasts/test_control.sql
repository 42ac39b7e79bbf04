begin;
set local search_path = earnest, public;
select plan(22);

do $$ begin
    perform tests.set_clock('2026-05-01 12:00Z'), tests.add_listeners('{a, b, c, d, e}'), set_preferences('a', 'A & B');
    perform create_broadcast('news', 'Hi{name}'), create_broadcast('oops', 'No'), create_broadcast('draft', 'No');
end $$;

select is(tests.send_unasked(), '{}', 'a draft is not sent');
select throws_like($$select create_broadcast('news', 'Ho')$$, 'broadcast_exists: %', 'a name is used once');
select throws_like($$select pause_broadcast('news')$$, 'wrong_broadcast_state: %draft', 'a draft is not paused');
select throws_like($$select start_broadcast('none')$$, 'unknown_broadcast: %', 'an unknown name is refused');
do $$ begin perform test_broadcast('news', 'a'); end $$;
select is(tests.send_unasked(), '{"a: HiA &amp; B"}', 'a test goes to one user, as they would get it');
select is(tests.broadcast_progress('news'), 'draft 0:', 'and is no part of the broadcast');

do $$ begin perform start_broadcast('news', '2026-05-02Z'), start_broadcast('news', '2026-05-03Z'); end $$;
select is(tests.send_unasked('2026-05-02 23:59Z'), '{}', 'a scheduled broadcast waits for the time last set');
select is((pause_broadcast('news')).state || ', ' || (resume_broadcast('news')).state, 'paused, scheduled',
    'one that is paused before its time is scheduled again');
select is(tests.send_unasked('2026-05-03Z', 2), '{"a: HiA &amp; B", "b: Hi"}', 'it begins at its time');
select is(tests.broadcast_progress('news'), 'sending 5: waiting 3 delivered 2', 'progress is live');
select throws_like($$select start_broadcast('news')$$, 'wrong_broadcast_state: %sending', 'it cannot start twice');

do $$ begin perform pause_broadcast('news'), pause_broadcast('news'), tests.add_listeners('{late}'); end $$;
select is(tests.send_unasked('2026-05-04Z'), '{}', 'a pause holds from the next message on');
do $$ begin perform resume_broadcast('news'); end $$;
select is(tests.send_unasked(), '{"c: Hi", "d: Hi", "e: Hi"}', 'resuming sends the rest, and nothing to a newcomer');
select is(tests.broadcast_progress('news'), 'finished 5: delivered 5', 'then it has finished');
select throws_like($$select cancel_broadcast('news')$$, 'wrong_broadcast_state: %finished', 'too late to cancel');

do $$ begin
    perform start_broadcast('oops'), tests.send_unasked('2026-05-05Z', 1);
    perform claim_telegram_call(1, gen_random_uuid()), cancel_broadcast('oops'), cancel_broadcast('draft');
end $$;
select is(tests.send_unasked(), '{}', 'cancelling holds from the next message on');
select is(tests.broadcast_progress('oops'), 'cancelled 6: waiting 1 delivered 1 dropped 4',
    'the rest are dropped, but for the message that is on its way');
do $$ begin perform tests.queue_unasked('2026-05-05 00:01Z'); end $$;
select is(tests.broadcast_progress('oops'), 'cancelled 6: delivered 1 dropped 4 unknown 1',
    'whose outcome is unknown if its worker never reports');
select throws_like($$select resume_broadcast('oops')$$, 'wrong_broadcast_state: %cancelled', 'cancelling is for good');
select is_empty('select from broadcasts where finished_at is null', 'a cancelled broadcast has an end');

do $$ begin perform tests.set_clock('2026-06-03 12:00Z'), run_step('broadcast-cleanup'); end $$;
select is(array(select distinct broadcast from broadcast_deliveries), '{oops}', 'recipients are kept for 30 days');
select is(tests.broadcast_progress('news'), 'finished 5: delivered 5', 'and the totals for good');

select * from finish();
rollback;
