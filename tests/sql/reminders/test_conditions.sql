begin;
set local search_path = earnest, public;
select plan(13);

do $$ begin
    perform tests.set_clock('2026-05-01 12:00Z'), tests.add_listeners('{ann, bob, cy}'), create_currency('PTS', 0);
    perform create_task('a<b', 'PTS', 1, 'daily');
    perform create_reminder('late', '23:30', 'Time for {task}', unless_task => 'a<b');
    perform tests.claim('ann', 'a<b'), tests.queue_unasked('2026-05-01 23:30Z'), tests.claim('bob', 'a<b');
end $$;

select is(tests.send_unasked(), '{"cy: Time for a&lt;b"}', 'only a user whose task is still open is reminded');
select results_eq('select user_ref::text collate "default", last_error from outbox where status = ''dropped''',
    $$values ('bob', 'the reminder is no longer needed')$$, 'the condition is checked when due, and again at sending');

do $$ begin perform tests.claim('ann', 'a<b', '2026-05-02 12:00Z'); end $$;
select is(tests.send_unasked('2026-05-03 00:10Z'), '{}', 'a reminder is not sent once its task''s day is over');
select is(cardinality(tests.send_unasked('2026-05-03 23:30Z')), 3, 'the next day everyone is reminded again');

do $$ begin
    perform stop_reminder('late'), tests.set_clock('2026-06-01 12:00Z'), tests.add_listeners('{new}');
    perform grant_reward('ann', 'PTS', 1, 'k'), tests.report(tests.sample('bob', '2026-06-01 11:00Z'));
    perform create_reminder('away', '13:00', 'Come back', inactive_for_days => 7);
end $$;
select is(tests.send_unasked('2026-06-01 13:00Z'), '{"cy: Come back"}',
    'a posting, a sample or having just joined keeps a user from being inactive');
select is(cardinality(tests.send_unasked('2026-06-08 13:00Z')), 4, 'for that many days');

do $$ begin
    perform stop_reminder('away'), create_reminder('all', '14:00', 'Hi {name}');
    perform save_template('reminder:all', 'Hallo {name}', 'de'), set_preferences('new', 'N & M', 'de');
    perform set_preferences('ann', muted => true), suspend_user('bob');
    perform tests.queue_unasked('2026-06-08 14:00Z'), set_preferences('cy', muted => true);
end $$;
select is(tests.send_unasked(), '{"new: Hallo N &amp; M"}',
    'a reminder is in the user''s language, and passes over those who are suspended or opt out, however late');
do $$ begin perform set_preferences('ann', 'Ann', muted => false), erase_user('new'); end $$;
select is(tests.send_unasked('2026-06-09 14:00Z'), '{"ann: Hi Ann"}', 'a user who opts in again gets the next one');

do $$ begin perform configure(quiet_from => '13:00', quiet_until => '14:30'); end $$;
select is(tests.send_unasked('2026-06-10 14:00Z'), '{}', 'quiet hours hold a reminder back');
select is(tests.send_unasked('2026-06-10 14:30Z'), '{"ann: Hi Ann"}', 'until they end, if that is within its grace');
do $$ begin perform set_preferences('ann', quiet_from => '22:00', quiet_until => '15:00'); end $$;
select is(tests.send_unasked('2026-06-11 14:00Z') || tests.send_unasked('2026-06-11 15:00Z'), '{}',
    'quiet hours that outlast its grace drop it');
do $$ begin perform set_preferences('ann', quiet_from => '00:00', quiet_until => '00:00'); end $$;
select is(tests.send_unasked('2026-06-12 14:00Z'), '{"ann: Hi Ann"}', 'a user may choose to have no quiet hours');

select is(tests.send_unasked('2026-06-13 14:00Z', p_status => 403) || tests.send_unasked('2026-06-14 14:00Z'),
    '{"ann: Hi Ann"}', 'a user who has blocked the bot is not tried again');

select * from finish();
rollback;
