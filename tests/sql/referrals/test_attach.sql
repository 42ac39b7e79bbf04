begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select count(upsert_user(u))::text from unnest('{ada, bob, cy, dee, eve, old}'::text[]) u;

create function pg_temp.attach(referee text, referrer text) returns text language sql as $$
    select tests.verdict(format('attach_referral(%L, %L)', referee, earnest.referral_code(referrer)));
$$;

-- Codes
select referral_code('ada') as first_code into temporary kept;
select matches(first_code, '^[2-9A-HJ-NP-Z]{10}$', 'a code is ten characters that are hard to confuse') from kept;
select is(referral_code('ada'), first_code, 'it stays the same') from kept;
select is((attach_referral('bob', ' ' || lower(first_code))).referrer, 'ada', 'it may be typed in any case') from kept;
select isnt(rotate_referral_code('ada'), first_code, 'rotating gives another') from kept;
select is(tests.verdict(format('attach_referral(%L, %L)', 'cy', first_code)), 'unknown_referral_code',
    'the old one stops working') from kept;
select is((attach_referral('bob', first_code)).status, 'pending', 'but a repeat still gets its answer') from kept;
select is((select count(*) from referral_history), 1::bigint, 'and writes no history');

-- One referrer, and no cycle
select is(pg_temp.attach('bob', 'cy'), 'already_referred', 'a user has one referrer');
select is(pg_temp.attach('cy', 'cy'), 'circular_referral', 'nobody refers themselves');
select is(pg_temp.attach('ada', 'bob'), 'circular_referral', 'nor their referrer');
select tests.refer_in_turn('bob', 'cy')::text;
select is(pg_temp.attach('ada', 'cy'), 'circular_referral', 'A to B to C to A is refused');
select tests.refer_in_turn(variadic array['cy'] || array(select 'link' || n from generate_series(1, 6) n))::text;
select reject_referral((get_referral('link2')).id), erase_user('link4');
select is(pg_temp.attach('ada', 'link6'), 'circular_referral', 'so is a long cycle through the rejected and erased');
select is(pg_temp.attach('ada', 'dee'), 'ok', 'a referrer who is new may be referred');
select is(pg_temp.attach('link2', 'dee'), 'already_referred', 'a rejection frees nobody for another referrer');

-- Only new users
select upsert_user('old', joined_at => '2026-06-03T12:00Z');
select is(pg_temp.attach('old', 'ada'), 'ok', 'a user is new for 168 hours');
select upsert_user('old', joined_at => '2026-06-03T11:59:59Z');
select is(pg_temp.attach('old', 'ada'), 'user_not_new', 'and no longer');
select suspend_user('dee');
select is(pg_temp.attach('dee', 'ada'), 'user_suspended', 'a suspended user is refused');

select referral_code('eve') as code into temporary erased;
select upsert_user('eve', telegram_id => 7), erase_user('eve');
select is(tests.verdict(format('attach_referral(%L, %L)', 'ada', code)), 'unknown_referral_code',
    'erasure ends a code') from erased;
select upsert_user('eve'), upsert_user('eva', telegram_id => 7);
select is(pg_temp.attach('eve', 'ada'), 'user_not_new', 'whoever returns under their name is not new');
select is(pg_temp.attach('eva', 'ada'), 'user_not_new', 'nor under their Telegram id');

-- Lists
select tests.refer_in_turn('ada', 'fan' || n)::text from generate_series(1, 3) n;
select is(array(select referee::text from list_referrals('ada', page_size => 2)), '{bob, fan1}',
    'a referrer''s list is oldest first');
select is(array(select referee::text from list_referrals('ada', (get_referral('fan1')).id)), '{fan2, fan3}',
    'and goes on from its cursor');

select is(tests.verdict(call), error, call || ' is ' || error)
from (values
    ('referral_code(null)', 'missing_argument'), ($$referral_code('nobody')$$, 'unknown_user'),
    ('rotate_referral_code(null)', 'missing_argument'), ('referral_summary(null)', 'missing_argument'),
    ($$attach_referral(null, 'X')$$, 'missing_argument'), ($$attach_referral('ada', null)$$, 'missing_argument'),
    ($$attach_referral('ada', ' ')$$, 'invalid_name'), ($$attach_referral('ada', repeat('x', 256))$$, 'limit_exceeded'),
    ($$attach_referral('ada', '%s')$$, 'unknown_referral_code'), ($$get_referral('ada')$$, 'not_referred'),
    ('get_referral(null)', 'missing_argument'), ('activate_referral(null)', 'missing_argument'),
    ($$activate_referral('ada')$$, 'not_referred'), ('approve_referral(null)', 'missing_argument'),
    ('reject_referral(null)', 'missing_argument'), ('approve_referral(gen_random_uuid())', 'unknown_referral'),
    ('reject_referral(gen_random_uuid())', 'unknown_referral'),
    ($$reject_referral((get_referral('bob')).id, repeat('x', 256))$$, 'limit_exceeded'),
    ('list_referrals(null)', 'missing_argument'), ($$list_referrals('ada', gen_random_uuid())$$, 'invalid_cursor'),
    ($$list_referrals('old', null, 0)$$, 'invalid_argument'), ($$list_referrals('ada', null, null)$$, 'ok'),
    ('list_held_referrals(null, 1001)', 'limit_exceeded'), ('list_held_referrals(gen_random_uuid())', 'invalid_cursor')
) c (call, error);

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
