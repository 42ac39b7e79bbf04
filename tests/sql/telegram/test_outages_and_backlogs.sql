begin;
set local search_path = earnest, tests, public;
select plan(12);

do $$ begin
    perform set_clock('2026-05-01 12:00Z');
    perform upsert_user('u' || n, telegram_id => n) from generate_series(1, 20) n;
    perform send_message('u' || n, 'Hi', 'k') from generate_series(1, 20) n;
end $$;
-- Answers the next call with that status, lets the wait that follows pass, and returns it in whole seconds.
create function pg_temp.rest(p_status integer) returns integer language plpgsql as $$
declare
    v_wait float8;
begin
    perform bot_call(p_status);
    v_wait := (claim_telegram_call(1, null)).wait_seconds;
    perform bot_wait(v_wait * interval '1 second');
    return v_wait;
end;
$$;

select is(array(select pg_temp.rest(502) from generate_series(1, 12)),
    '{0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}',
    'unknown outcomes in a row double the bot''s rest, up to five minutes');
create temp table probe as select t as token, message_id from gen_random_uuid() t, claim_telegram_call(1, t);
select is(wait_seconds, 300::float8, 'a call under way has no company') from claim_telegram_call(1, null);
do $$ begin perform settle_telegram_call(1, token, message_id, 200), bot_wait('1 second') from probe; end $$;
select is(array[pg_temp.rest(502), pg_temp.rest(404), pg_temp.rest(200)], '{0, 1, 0}', 'a delivery ends the rest');
select is(array(select last_error from outbox where status = 'pending' and attempts = 1), '{HTTP 404}',
    'a 404 is on record');
do $$ begin
    perform bot_texts();
    for try in 1..7 loop
        perform send_message('u1', 'Hi', 'lost') where try = 1;
        perform bot_wait('2 hours'), bot_call(404), bot_wait('1 minute'), bot_call(404);
    end loop;
end $$;
select is_empty($$select from outbox where status = 'pending'$$, 'and is not tried for ever');

do $$ begin perform bot_wait('1 hour'), send_message('u1', 'Hi', 'n' || n) from generate_series(1, 100) n; end $$;
select throws_like($$select send_message('u1', 'Hi', 'more')$$, 'limit_exceeded: %u1%100', '100 may wait for a user');
select is(replayed, true, 'a repeat is still answered') from send_message('u1', 'Hi', 'n1');
select lives_ok($$select send_message('u2', 'Hi', 'more')$$, 'others have their own limit');
select lives_ok($$select bot_call(), send_message('u1', 'Hi', 'more')$$, 'and a delivery makes room');

do $$ begin
    perform bot_texts(), set_clock('2026-06-01 02:00Z'), upsert_user('u20', 'Asia/Tokyo');
    perform configure(quiet_from => '01:00', quiet_until => '08:00');
    perform create_broadcast('news', 'News'), start_broadcast('news'), queue_unasked();
end $$;
select is(count(*), 19::bigint, 'a broadcast queues sleepers for the end of their quiet hours')
from outbox where next_try_at = '2026-06-01 08:00Z';
select is(bot_call() ->> 'chat_id', '20', 'and whoever is awake for now');
select is(broadcast_progress('news'), 'sending 20: waiting 19 delivered 1', 'progress does not wait for the step');

select * from finish();
rollback;
