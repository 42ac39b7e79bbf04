begin;
set local search_path = earnest, tests, public;
select * from no_plan();
do $$ begin
    perform set_clock('2026-05-01 12:00Z');
    perform upsert_user('u' || n, telegram_id => n), send_message('u' || n, 'Hi', 'k') from generate_series(1, 4) n;
    perform bot_call(400, 'no'), bot_wait('2 s'), bot_call(null), bot_wait('5 s');
    perform claim_telegram_call(1, gen_random_uuid());
end $$;

select is(discard_messages('line'), 0, 'another lane''s messages are left');
select is(discard_messages('telegram:messages'), 2, 'the dead and the pending are discarded');
select results_eq('select status from outbox order by user_ref', array['dropped', 'unknown', 'sending', 'dropped'],
    'but not one that is being sent, or may have been');
select throws_like('select discard_messages(null)', '%lane%', 'a lane must be named');
select is(retry_dead_messages(), 0, 'an unknown outcome is not retried');
select is(retry_dead_messages(include_unknown => true), 1, 'unless that is asked for');

select * from finish();
rollback;
