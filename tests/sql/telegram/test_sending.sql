begin;
set local search_path = earnest, tests, public;
select plan(35);

do $$ begin
    perform set_clock('2026-05-01 12:00Z'), create_currency('pts', 0), upsert_user('nobody');
    perform upsert_user('u' || n, telegram_id => n) from generate_series(1, 40) n;
end $$;
create function pg_temp.queue(p_user text) returns uuid language sql as $$
    select bot_wait('1 second');
    select id from send_message(p_user, 'Hi', gen_random_uuid()::text);
$$;
-- Queues a message, reports that answer to its call, and tells what became of it.
create function pg_temp.fate(p_user text, p_status integer, p_text text = null, p_wait integer = null) returns text
language plpgsql as $$
declare
    v_id uuid := pg_temp.queue(p_user);
begin
    perform bot_call(p_status, p_text, p_wait);
    return (select m.status || ' ' || m.attempts from get_message(v_id) m);
end;
$$;

select is(replayed, false, 'a message is queued') from send_message('u1', 'a < b', 'k');
select is(replayed, true, 'once for its key') from send_message('u1', 'a < b', 'k');
select throws_like($$select send_message('u1', 'other', 'k')$$, 'idempotency_mismatch: %', 'which takes no other text');
select is(replayed, false, 'but is the user''s own') from send_message('u2', '<b>b</b>', 'k', html => true);
select results_eq(
    'select * from bot_calls()',
    $$values ('{"chat_id": 1, "text": "a < b"}'::jsonb), ('{"chat_id": 2, "text": "<b>b</b>", "parse_mode": "HTML"}')$$,
    'a text is plain unless it is said to be HTML'
);
select throws_like(format('select send_message(%s, ''x'')', arguments), error || ': %', arguments || ' is refused')
from (values
    ($$'nobody', 'Hi'$$, 'no_telegram_id'), ($$'eve', 'Hi'$$, 'unknown_user'), ($$'u1', null$$, 'missing_argument'),
    ($$'u1', ' '$$, 'invalid_text'), ($$'u1', repeat('x', 4097)$$, 'limit_exceeded'),
    ($$'u1', repeat('😀', 2049)$$, 'limit_exceeded')
) t (arguments, error);
select lives_ok($$select send_message('u1', repeat('😀', 2048), 'x'), bot_texts()$$, 'the longest text is taken');

select is(pg_temp.fate('u1', 200), 'delivered 1', 'a 200 is a delivery');
select is(pg_temp.fate('u1', 400, 'Bad Request: message is too long'), 'dead 1', 'a fault in the content is final');
select is(pg_temp.fate('u1', null), 'unknown 1', 'no answer is an unknown outcome');
select is(pg_temp.fate('u1', 502), 'unknown 1', 'and so is a 5xx');
select is(pg_temp.fate('u40', 400, 'Bad Request: chat not found'), 'dropped 1', 'a message to no chat is dropped');
do $$ begin perform bot_wait('1 day'); end $$;
select is(bot_texts(), '{}', 'none of them is sent again');
select is(pg_temp.fate('u1', 401, 'Unauthorized'), 'pending 1', 'a wrong token is a failed attempt');
do $$ begin perform bot_wait('5 seconds'); end $$;
select is(bot_texts(), '{Hi}', 'and loses no message');

select is(pg_temp.fate('u1', 429, 'Too Many Requests', 10072), 'pending 0', 'a 429 uses up no attempt');
do $$ begin perform send_message('u2', 'Later', 'later'), bot_wait('10071 seconds'); end $$;
select is((message_id, wait_seconds)::text, '(,1)', 'the whole bot waits for all of retry_after')
from claim_telegram_call(1, gen_random_uuid());
select is(bot_texts(), '{Hi, Later}', 'and the message keeps its place');

create temp table lost as select pg_temp.queue('u1') as id, gen_random_uuid() as token;
select is((message_id, wait_seconds)::text, '(,0)', 'asking with no token claims nothing')
from claim_telegram_call(1, null);
create temp table claimed as select (claim_telegram_call(1, token)).message_id from lost;
do $$ begin perform send_message('u1', 'Next', 'next'); end $$;
select is(bot_texts(), '{}', 'a chat waits while a call to it is under way');
do $$ begin perform bot_wait('30 seconds'); end $$;
select is(bot_texts(), '{Next}', 'a message whose worker died is not sent again');
select is(m.status, 'unknown', 'its outcome is unknown') from lost, get_message(lost.id) m;
select ok(not settle_telegram_call(1, token, message_id, 200), 'and its token is void') from lost, claimed;

create function pg_temp.times(p_ticks integer) returns table (chat text, at timestamptz) language plpgsql as $$
begin
    for tick in 1..p_ticks loop
        perform bot_wait('5 ms');
        return query select c ->> 'chat_id', earnest_private.clock() from bot_call() c where c is not null;
    end loop;
end;
$$;
do $$ begin
    perform send_message('u1', 'Hi', 'one chat ' || n) from generate_series(1, 2) n;
    perform send_message('u' || n, 'Hi', 'many') from generate_series(2, 39) n;
end $$;
create temp table sent as select * from pg_temp.times(280);
select is(count(*), 40::bigint, 'forty messages take under 1.4 seconds') from sent;
select is(max((select count(*) from sent b where b.at - a.at between '0' and '1 second')), 30::bigint, '30 a second')
from sent a;
select cmp_ok(max(at) - min(at), '>=', '1 second', 'and one a second in a chat') from sent where chat = '1';
select is((array_agg(chat order by at))[2], '2', 'which holds up no other chat') from sent;

do $$ begin
    perform create_broadcast('news', 'News');
    -- One step lists only 2,000 user ids, and a test that was rolled back may have used those up.
    perform start_broadcast('news'), queue_unasked();
    perform create_task('visit', 'pts', 3, verified_by => 'nothing');
    perform send_message('u3', 'Shipped', 'shipped');
    perform bot_receive(jsonb_build_object('message', bot_private(4) || '{"text": "/history"}'));
    perform claim_task('u4', 'visit', 'k');
    perform bot_receive('{"callback_query": {"id": "9", "from": {"id": 5}, "data": "earnest:"}}');
    perform configure(hold_effects => true);
end $$;
select is(bot_texts(), '{}', 'nothing is sent while effects are held');
do $$ begin perform configure(hold_effects => false); end $$;
select is(
    array(select split_part(t, ' ', 1) from unnest((bot_texts())[:5]) t), '{This, Nothing, You, Shipped, News}',
    'answers go first, then replies, notices and the app''s messages, and a broadcast last'
);

do $$ begin
    perform bot_receive(jsonb_build_object('message', bot_private(4) || '{"text": "/balance"}')), bot_wait('1 hour');
end $$;
select is(bot_texts(), '{}', 'a reply that is an hour old is dropped');

select * from finish();
rollback;
