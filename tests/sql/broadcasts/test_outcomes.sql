begin;
set local search_path = earnest, public;
select plan(19);

do $$ begin
    perform tests.set_clock('2026-05-01 12:00Z'), tests.add_listeners('{blocks, bad, lost, erased, mutes, ok}');
    perform create_broadcast('news', 'Hi'), start_broadcast('news');
    perform tests.send_unasked(null, 1, status) from unnest('{403, 400, 502}'::integer[]) status;
    perform erase_user('erased'), set_preferences('mutes', muted => true);
end $$;

select is(tests.send_unasked('2026-05-01 13:00Z'), '{"ok: Hi"}',
    'a broadcast goes on past failures, and past those who were erased or opted out meanwhile');
select is(tests.broadcast_progress('news'), 'finished 6: delivered 1 dropped 3 dead 1 unknown 1', 'the totals add up');
select is(array(select user_ref || ' ' || status from broadcast_deliveries order by 1),
    '{bad dead, blocks dropped, lost unknown, mutes dropped, ok delivered}', 'each recipient has one row');
select is(count_broadcast('news'), 3::bigint, 'a user who has blocked the bot is no longer counted');

do $$ begin perform retry_message(id) from outbox where status in ('dead', 'unknown'); end $$;
select is(tests.broadcast_progress('news'), 'sending 6: waiting 2 delivered 1 dropped 3', 'a retry by hand reopens it');
select is(tests.send_unasked(), '{"bad: Hi", "lost: Hi"}', 'and sends only what was retried');
select is(tests.broadcast_progress('news'), 'finished 6: delivered 3 dropped 3', 'then it finishes again');

do $$ begin
    perform configure(quiet_from => '22:00', quiet_until => '08:00'), upsert_user('lost', 'Asia/Tokyo');
    perform set_preferences('bad', quiet_from => '23:00', quiet_until => '06:00');
    perform create_broadcast('night', 'Hi'), start_broadcast('night');
end $$;
select is(tests.send_unasked('2026-05-02 22:30Z'), '{"bad: Hi"}', 'a user''s own quiet hours replace the general ones');
select is(tests.send_unasked('2026-05-02 23:00Z'), '{"lost: Hi"}', 'quiet hours end in each user''s own zone');
select is(tests.send_unasked('2026-05-03 07:59Z'), '{}', 'they last past midnight');
select is(tests.broadcast_progress('night'), 'sending 3: waiting 1 delivered 2', 'and keep the broadcast open');
select is(tests.send_unasked('2026-05-03 08:00Z'), '{"ok: Hi"}', 'what they held back is sent when they end');

do $$ begin
    update earnest_private.users set timezone = 'Gone/Away' where user_ref = 'bad';
    perform upsert_user('lost', 'Europe/Berlin');
    perform set_preferences('lost', quiet_from => '22:00', quiet_until => '07:00');
    perform create_broadcast('spring', 'Hi'), start_broadcast('spring');
end $$;
select is(tests.send_unasked('2027-03-27 21:00Z'), '{"bad: Hi", "ok: Hi"}', 'a zone that is lost holds up nobody');
select is(tests.send_unasked('2027-03-28 04:59Z'), '{}', 'on the night that the clocks go forward');
select is(tests.send_unasked('2027-03-28 05:00Z'), '{"lost: Hi"}', 'quiet hours end by the new time');

do $$ begin
    insert into earnest_private.users (user_ref, telegram_id, created_at)
    select 'u' || n, n, now() from generate_series(1, 2500) n;
    perform configure(quiet_from => '00:00', quiet_until => '00:00');
    perform create_broadcast('big', 'Hi'), start_broadcast('big'), run_step('broadcasts');
end $$;
select results_eq(
    $$select all_listed, (select count(*) from outbox where status = 'pending') from get_broadcast('big')$$,
    'values (false, 200::bigint)', 'the first messages are queued before all recipients are listed'
);
do $$ begin perform tests.queue_unasked(); end $$;
select results_eq(
    $$select recipients, all_listed, (select count(*) from outbox where status = 'pending') from get_broadcast('big')$$,
    'values (2503::bigint, true, 400::bigint)', 'the outbox is fed only a little ahead of the sender'
);
do $$ begin perform cancel_broadcast('big'), tests.queue_unasked(); end $$;
select is(tests.broadcast_progress('big'), 'cancelled 2503: dropped 2503', 'cancelling drops those not yet queued too');
select is(array(select distinct status from broadcast_deliveries where broadcast = 'big'), '{dropped}',
    'and their rows say so');

select * from finish();
rollback;
