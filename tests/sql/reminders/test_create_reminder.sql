begin;
set local search_path = earnest, public;
select plan(11);

do $$ begin
    perform tests.set_clock('2026-05-01 12:00Z'), tests.add_listeners('{ann, lost, unlucky}');
    update earnest_private.users set timezone = 'Gone/Away' where user_ref = 'lost';
end $$;

select is(create_reminder('r', '19:00', 'Hi'), create_reminder('r', '19:00', 'Hi'), 'a repeated call changes nothing');
select throws_like($$select create_reminder('r', '20:00', 'Hi')$$, 'reminder_exists: %', 'another time is refused');
select throws_like($$select create_reminder('r', '19:00', 'Ho')$$, 'reminder_exists: %', 'as is another text');
select throws_like($$select create_reminder('s', null, 'Hi')$$, 'missing_argument: %', 'a time is required');
select throws_like($$select create_reminder('s', '19:00', '{x}')$$, 'unknown_variable: %', 'the text is checked');
select throws_like($$select create_reminder('s', '19:00', 'Hi', 'none')$$, 'unknown_task: %', 'the task must exist');
select throws_like($$select create_reminder('s', '19:00', 'Hi', grace_minutes => 721)$$, 'invalid_argument: %',
    'the grace is at most half a day');
select throws_like($$select stop_reminder('s')$$, 'unknown_reminder: %', 'only a running reminder is stopped');
select lives_ok($$select create_reminder(repeat('x', 255), '11:00', 'Hi')$$, 'a name may have 255 characters');

set local client_min_messages = error;
do $$ begin
    perform tests.plant_fault('insert', 'outbox_messages', 'new.user_id = ' || u.id)
    from earnest_private.users u where u.user_ref = 'unlucky';
end $$;
select is(tests.send_unasked('2026-05-01 19:00Z'), '{"ann: Hi"}',
    'a user whose zone the server has lost, or whose row raises, holds up nobody else');
select is((select user_ref || ': ' || last_error from reminder_deliveries where status = 'dead'),
    'unlucky: planted fault', 'the occurrence that failed is set aside with its error');

select * from finish();
rollback;
