begin;
set local search_path = earnest, public;
select plan(22);

do $$ begin
    perform tests.set_clock('2026-05-01 00:00Z');
    perform tests.add_listeners('{kiwi}', 'Pacific/Auckland'), tests.add_listeners('{bert}', 'Europe/Berlin');
    perform tests.add_listeners('{zoneless}'), upsert_user('late', 'Europe/Berlin');
    perform create_reminder('evening', '19:00', 'Hi');
end $$;

select is(tests.send_unasked('2026-05-01 06:59Z'), '{}', 'nothing goes out before its time');
select is(tests.send_unasked('2026-05-01 07:00Z'), '{"kiwi: Hi"}', 'a reminder goes out at its time in Auckland');
select is(tests.send_unasked('2026-05-01 07:01Z'), '{}', 'and only once');
select is(tests.send_unasked('2026-05-01 17:00Z'), '{"bert: Hi"}', 'then in Berlin, to those who have Telegram');
select is(tests.send_unasked('2026-05-01 19:00Z'), '{"zoneless: Hi"}', 'a user without a zone lives in UTC');
select results_eq(
    $$select local_date::text, status from reminder_deliveries where user_ref = 'bert' order by 1$$,
    $$values ('2026-05-01', 'delivered'), ('2026-05-02', 'waiting')$$,
    'each occurrence is on record, and the next waits'
);

do $$ begin perform tests.add_listeners('{late}'); end $$;
select is(tests.next_reminders('late'), '{2026-05-02 17:00Z}', 'a user who links Telegram later gets the next one');

do $$ begin perform upsert_user('bert', 'America/Los_Angeles'); end $$;
select is(tests.next_reminders('bert'), '{2026-05-03 02:00Z}', 'moving west does not repeat the day''s reminder');
do $$ begin perform upsert_user('late', 'Asia/Tokyo'); end $$;
select is(tests.next_reminders('late'), '{2026-05-02 10:00Z}', 'moving east brings the next one forward');

do $$ begin perform erase_user('late'), erase_user('bert'), erase_user('zoneless'); end $$;
select is((select count(distinct user_id) from earnest_private.reminder_deliveries), 1::bigint,
    'an erased user''s occurrences go with them');

select is(tests.send_unasked('2026-05-02 08:00Z'), '{}', 'a reminder that has passed its grace is not sent');
select is(tests.send_unasked('2026-05-06 07:59Z'), '{"kiwi: Hi"}',
    'after days without a worker, only the occurrence that is still in time goes out');
select is(tests.next_reminders('kiwi'), '{2026-05-07 07:00Z}', 'and the schedule goes on');
do $$ begin perform tests.queue_unasked('2026-05-07 07:00Z'); end $$;
select is(tests.send_unasked('2026-05-07 08:00Z'), '{}', 'one that goes stale in the outbox is not sent either');
select is((select status from reminder_deliveries where local_date = '2026-05-07'), 'dropped', 'and is seen dropped');

do $$ begin perform tests.set_clock('2026-06-02 00:00Z'), run_step('reminder-cleanup'); end $$;
select is(array(select local_date from reminder_deliveries order by 1),
    '{2026-05-03, 2026-05-06, 2026-05-07, 2026-05-08}', 'occurrences are deleted after 30 days');
do $$ begin perform tests.set_clock('2026-09-01 00:00Z'), run_step('reminder-cleanup'); end $$;
select is(array(select status from reminder_deliveries), '{waiting}', 'but never the one that waits');

do $$ begin
    delete from earnest_private.reminder_deliveries;
    perform run_step('reminder-enrolment'), tests.queue_unasked();
end $$;
select is(tests.next_reminders('kiwi'), '{2026-09-01 07:00Z}', 'a daily pass finds a user whom a reminder has missed');

do $$ begin perform tests.queue_unasked('2026-09-01 07:00Z'), stop_reminder('evening'); end $$;
select is(tests.send_unasked() || tests.send_unasked('2026-09-02 07:00Z'), '{}',
    'a stopped reminder sends neither what it has queued nor anything later');
select is(tests.next_reminders('kiwi'), '{}', 'and schedules no more');

do $$ begin perform create_reminder('a', '19:30', 'A'), create_reminder('b', '19:30', 'B'); end $$;
select is(tests.send_unasked('2026-09-02 07:45Z'), '{"kiwi: A", "kiwi: B"}', 'one run starts every new reminder');
do $$ begin perform create_reminder('c', '19:30', 'C'); end $$;
select is(tests.send_unasked(), '{}', 'a reminder has no occurrence from before it was made');

select * from finish();
rollback;
