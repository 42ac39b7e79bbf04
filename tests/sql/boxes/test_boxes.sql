begin;
set local search_path = earnest, public;
select * from no_plan();
-- Berlin's clocks go forward in the night that follows.
set local timezone = 'Europe/Berlin';
set local intervalstyle = sql_standard;
select tests.set_clock('2026-03-28T12:00Z');
select create_currency('PTS', 2), count(upsert_user('u' || n))::text from generate_series(1, 40) n;
select upsert_user('ada', telegram_id => 7), upsert_user('bob');
select is((b.box, b.can_open), (null::text, false), 'at first there is no box') from user_box('ada') b;

-- Opening
select create_box('one', 'PTS', '[{"amount": 5, "weight": 1, "label": "Five"}]', '1 day'),
    tests.subscribe('boxes', '{box.opened}');
select is((user_box('ada')).can_open, true, 'a new box can be opened');
create temporary table opened as select * from open_box('ada', 'one', 'k');
select is((label, amount, balance, opens_again_at, replayed),
    ('Five'::text, 5.0, 5.0, '2026-03-29T12:00Z'::timestamptz, false), 'it pays, and a day is 24 hours') from opened;
select tests.set_clock('2026-03-29T11:59:59Z'), grant_reward('ada', 'PTS', 1, 'gift');
select throws_like($$ select open_box('ada', 'one', 'other') $$, 'box_cooling_down: % at 2026-03-29T12:00:00Z',
    'a refusal says when it opens again');
select is((b.can_open, b.opens_at), (false, '2026-03-29T12:00Z'::timestamptz), 'so does user_box')
from user_box('ada') b;
update opened set replayed = true;
select results_eq($$ select * from open_box('ada', 'one', 'k') $$, 'table opened', 'a repeat gets the first answer');
select is((select count(*) from tests.received('boxes')), 1::bigint, 'and is no event');
select is((open_box('bob', 'one', 'k')).replayed, false, 'keys are per user');
select tests.set_clock('2026-03-29T12:00Z');
select is((open_box('ada', 'one', 'other')).balance, 11.0, 'a refusal used up no key');
select claw_back(id) from opened;
select is(tests.verdict($$open_box('ada', 'one', 'third')$$), 'box_cooling_down', 'a clawback gives no new turn');

select erase_user('ada')::text, upsert_user('ada'), upsert_user('ava', telegram_id => 7);
select is(tests.verdict(format($$open_box(%L, 'one', 'k')$$, u)), 'box_cooling_down', 'nor does returning as ' || u)
from unnest('{ada, ava}'::text[]) u;
select suspend_user('u1'), suspend_user('bob');
select is(tests.verdict($$open_box('u1', 'one', 'k')$$), 'user_suspended', 'a suspended user is refused');
select is((user_box('u1')).can_open, false, 'and told so');
select is((open_box('bob', 'one', 'k')).replayed, true, 'but gets an earlier answer');
select unsuspend_user('u1'), unsuspend_user('bob');

-- One active box
select create_box('blank', 'PTS', '[{"amount": 0, "weight": 1}]', '1 hour', pending_for => '1 day');
select is((create_box('one', 'PTS', '[{"amount": "5.0", "weight": 1, "label": "Five"}]', '24 hours')).active, false,
    'repeating create_box does not reopen a box');
select is(array(select box::text from boxes where active), '{blank}', 'the newest is the active one');
select is((open_box('bob', 'one', 'k')).replayed, true, 'a closed box still answers a repeat');
select is((o.id, o.amount, o.pending_until), (null::uuid, 0.0, null::timestamptz), 'nothing is a prize')
from open_box('bob', 'blank', 'b') o;
select is((open_box('bob', 'blank', 'b')).replayed, true, 'which is repeated');

select is(tests.verdict(call), error, call || ' is ' || error)
from (values
    ($$open_box('bob', 'blank', 'c')$$, 'box_cooling_down'),
    ($$open_box('bob', 'blank', 'k')$$, 'idempotency_mismatch'),
    ($$open_box('u1', 'one', 'k')$$, 'box_closed'), ($$open_box('u1', 'none', 'k')$$, 'unknown_box'),
    ($$open_box('none', 'blank', 'k')$$, 'unknown_user'), ($$open_box(null, 'blank', 'k')$$, 'missing_argument'),
    ($$open_box('u1', null, 'k')$$, 'missing_argument'), ($$open_box('u1', 'blank', null)$$, 'missing_argument'),
    ($$open_box('u1', 'blank', repeat('k', 256))$$, 'limit_exceeded'), ('box_odds(null)', 'missing_argument'),
    ('user_box(null)', 'missing_argument'), ('close_box(null)', 'missing_argument'),
    ($$create_box('blank', 'PTS', '[{"amount": 0, "weight": 2}]', '1 hour', null, '1 day')$$, 'box_exists'),
    ($$create_box('blank', 'PTS', '[{"amount": 0, "weight": 1}]', '1 hour')$$, 'box_exists'),
    ($$create_box(null, 'PTS', '[{"amount": 0, "weight": 1}]', '1 hour')$$, 'missing_argument'),
    ($$create_box('b', null, '[{"amount": 0, "weight": 1}]', '1 hour')$$, 'missing_argument'),
    ($$create_box('b', 'PTS', '[{"amount": 0, "weight": 1}]', null)$$, 'missing_argument'),
    ($$create_box('b', 'PTS', '[{"amount": 0, "weight": 1}]', '-1 hour')$$, 'invalid_argument'),
    ($$create_box('b', 'PTS', '[{"amount": 0, "weight": 1}]', '1 hour', 'NaN')$$, 'invalid_amount'),
    ($$create_box('b', 'PTS', (select jsonb_agg('{}'::jsonb) from generate_series(0, 100)), '0')$$, 'limit_exceeded')
) c (call, error);
select is(tests.verdict(format($$create_box('b', 'PTS', %L, '1 hour')$$, prizes)), error,
    format('the prizes %s are %s', prizes, error))
from (values
    (null, 'invalid_argument'), ('{}', 'invalid_argument'), ('[]', 'missing_argument'), ('[null]', 'invalid_argument'),
    ('[{"weight": 1}]', 'invalid_amount'), ('[{"amount": 1}]', 'invalid_argument'),
    ('[{"amount": -1, "weight": 1}]', 'invalid_amount'), ('[{"amount": 0.001, "weight": 1}]', 'amount_too_precise'),
    ('[{"amount": 1e99, "weight": 1}]', 'limit_exceeded'), ('[{"amount": 1, "weight": 0}]', 'invalid_argument'),
    ('[{"amount": 1, "weight": "NaN"}]', 'invalid_argument'), ('[{"amount": 1, "weight": 1e999}]', 'invalid_argument'),
    ('[{"amount": 1, "weight": 1, "stock": 0.5}]', 'invalid_argument'),
    ('[{"amount": 1, "weight": 1, "stock": 1e99}]', 'invalid_argument'),
    ('[{"amount": 1, "weight": 1, "label": []}]', 'invalid_argument'),
    ('[{"amount": 1, "weight": 1, "odds": 1}]', 'unknown_field')
) c (prizes, error);

-- Stock, budget and odds
select create_box('few', 'PTS', '[{"amount": 10, "weight": 1e12, "stock": 2}, {"amount": 4, "weight": 3},
    {"amount": 0, "weight": 1e-9, "stock": 1}]', '1 day', budget => 33);
select is(array(select (open_box('u' || n, 'few', 'few')).amount from generate_series(1, 6) n), '{10, 10, 4, 4, 4, 0}',
    'a prize leaves the draw when its stock or the budget runs out');
select is(tests.verdict($$open_box('u7', 'few', 'few')$$), 'box_empty', 'with none left, the box refuses');
select is((user_box('u7')).can_open, false, 'and says so beforehand');
select is(array(select chance from box_odds('few')), '{0, 0, 0}', 'as do its odds');

select create_box('odds', 'PTS', '[{"amount": 1, "weight": 1, "stock": 9}, {"amount": 0, "weight": 3},
    {"amount": 50, "weight": 4}]', '1 day', budget => 49);
select results_eq($$ select prize, stock_left, chance from box_odds('odds') $$,
    'values (1, 9, 0.25), (2, null, 0.75), (3, null, 0)', 'the odds are of what can be won now');

-- A pending period
select create_box('slow', 'PTS', '[{"amount": 5, "weight": 1}]', '1 day', pending_for => '1 hour');
select is((o.balance, o.pending_until), (null::numeric, '2026-03-29T13:00Z'::timestamptz), 'a prize may be pending')
from open_box('u40', 'slow', 'k') o;
select tests.settle_rewards('1 hour');
select is(tests.points_of('u40'), '{5}', 'and is posted at its time');
select close_box('slow');
select is((user_box('u40')).box, null, 'close_box leaves none active');

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
