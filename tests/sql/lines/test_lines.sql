begin;
select * from no_plan();
select tests.set_clock('2026-06-10T08:00Z');
select earnest.create_currency('PTS', 0);
select earnest.create_task('walk', 'PTS', 3, 'daily', arrival_kind => 'steps', min_total => 1);

create temporary view requests as select * from earnest.outbox where lane = 'line';

-- The next request is claimed, and ends so. Null if there is none.
create function pg_temp.answer(line bytea, status_code integer default 200, connected boolean default true)
returns boolean
language sql
as $$
    select earnest.settle_line(tests.token('a'), c.message_id, line, status_code, null, connected)
    from earnest.claim_line(tests.token('a')) c;
$$;

create function pg_temp.state_of(p_user_ref text)
returns text
language sql
as $$
    select string_agg(concat_ws(': ', status, last_error), ', ') from requests where user_ref = p_user_ref;
$$;

select tests.walk('early', '2026-06-10T08:00Z', 1);
select is_empty('table requests', 'with no provider, a reaction asks for no line');

select earnest.offer_line_writer();
select earnest.upsert_user('ada', telegram_id => 7001), earnest.set_preferences('ada', 'Ada Byron', 'de');
select tests.walk('ada', '2026-06-10T09:00Z', 4000), tests.walk('ada', '2026-06-10T09:01Z', 321);
select is(pg_temp.state_of('ada'), 'pending', 'with one, the marker asks once, however many samples follow');

select earnest.configure(hold_effects => true);
select is(pg_temp.answer('\x01'), null, 'no line is asked for while effects are held');
select earnest.configure(hold_effects => false);

create temporary table asked as select * from earnest.claim_line(tests.token('a'));
select is(facts::jsonb, '{"activity": "steps", "day": "today", "total": 4321}', 'the facts name nobody') from asked;
select ok(instructions ~ 'tag de\.' and instructions !~* '\mada\M|byron|7001', 'the instructions add only the language')
from asked;
select is(pg_temp.answer('\x01'), null, 'a request under way is given to no other worker');
select is(earnest.settle_line(tests.token('b'), message_id, '\x02', 200), false, 'nor settled by one') from asked;
select earnest.settle_line(tests.token('a'), message_id, '\x03', 200)::text from asked;
select earnest.settle_line(tests.token('a'), message_id, '\x04', 200)::text from asked;
select is(j.sealed_line, '03 ' || a.context, 'the first line is kept, and read under the context it was made for')
from earnest.just_in('ada') j, asked a;
select is(pg_temp.state_of('ada'), 'delivered', 'the request is done');

-- Failures
select tests.walk('bob', '2026-06-10T10:00Z', 1), pg_temp.answer(null, 500);
select tests.walk('cy', '2026-06-10T10:00Z', 1), pg_temp.answer(null, null);
select tests.walk('dee', '2026-06-10T10:00Z', 1), (select count(*) from earnest.claim_line(tests.token('dead')));
select tests.set_clock('2026-06-10T11:00Z');
select is(pg_temp.answer('\x01'), null, 'a request that may have reached the provider is not made again');
select is(pg_temp.state_of(name), state, name || ': ' || state)
from (values
    ('bob', 'dead: HTTP 500'), ('cy', 'unknown: no answer'),
    ('dee', 'unknown: the worker did not report before its lease ended')
) s (name, state);
select is(
    (select count(*) from unnest('{bob, cy, dee}'::text[]) u, earnest.just_in(u) j
        where j.sealed_line is null and earnest.balance(u, 'PTS') = 3),
    3::bigint, 'each keeps the marker and the reward');
create temporary table used as select requests from earnest_private.line_writer;
select tests.walk('eve', '2026-06-10T11:00Z', 1), pg_temp.answer(null, null, connected => false);
select results_eq('select requests from earnest_private.line_writer', 'table used', 'one that never left is free');
select tests.set_clock('2026-06-10T11:00:10Z');
select ok(pg_temp.answer('\x05'), 'one that never left is made again');

-- Too late
select tests.walk('fay', '2026-06-10T12:00Z', 1), tests.set_clock('2026-06-10T15:00Z');
select is(pg_temp.answer('\x01'), null, 'after three hours, no line is asked for');
select is(pg_temp.state_of('fay'), 'dropped: it would come too late', 'and the request is dropped');
select tests.walk('gus', '2026-06-10T15:00Z', 1), tests.set_clock('2026-06-10T18:00Z'), tests.drain('outbox-cleanup');
select is(pg_temp.state_of('gus'), 'dropped: it would come too late', 'even if no worker has a provider any more');
select tests.walk('hal', '2026-06-11T09:00Z', 1);
select is(pg_temp.state_of('hal'), null, 'a day after the last such worker, reactions stop asking');

-- The cap
select earnest.offer_line_writer(), earnest.configure(lines_per_day => 2);
select tests.walk('u' || n, '2026-06-11T23:00Z', 1) from generate_series(1, 3) n;
select results_eq($$ select pg_temp.answer('\x06') from generate_series(1, 3) $$, array[true, true, null],
    'a day has no more requests than its cap');
select is(pg_temp.state_of('u3'), 'dropped: the day''s lines are used up', 'the rest are dropped');
select tests.walk('u4', '2026-06-11T23:59Z', 1), tests.walk('u5', '2026-06-12T00:00Z', 1);
select is(pg_temp.state_of('u4'), null, 'or never queued');

create temporary table erased as select * from earnest.claim_line(tests.token('a'));
select is(pg_temp.state_of('u5'), 'sending', 'the next UTC day has a cap of its own');
select earnest.erase_user('u5')::text;
select is(earnest.settle_line(tests.token('a'), message_id, '\x07', 200), false, 'an erased user''s line is not stored')
from erased;

select * from finish();
rollback;
