begin;
set local search_path = earnest, public;
select plan(22);

do $$ begin perform tests.set_clock('2026-05-01 12:00Z'); end $$;

select is((user_ref, timezone, telegram_id, joined_at = '2026-05-01 12:00Z', suspended_at)::text, '(ann,UTC,,t,)',
    'a new user is in UTC and joins now') from upsert_user('ann');
select is((timezone, telegram_id, joined_at = '2020-01-01Z')::text, '(Europe/Berlin,42,t)',
    'a later call sets what it names')
from upsert_user('ann', timezone => 'Europe/Berlin', telegram_id => 42, joined_at => '2020-01-01Z');
select is((timezone, telegram_id, joined_at = '2020-01-01Z')::text, '(Europe/Berlin,42,t)',
    'and keeps what it leaves out') from upsert_user('ann');
select is(get_user('ann'), u, 'get_user and the view agree, on one row') from users u;

select throws_like($$select upsert_user('bob', telegram_id => 42)$$, 'telegram_id_taken: %42%',
    'a Telegram id belongs to one user');
select throws_like($$select get_user('bob')$$, 'unknown_user: %bob%', 'and the refused call created nobody');
select is(telegram_id, 42::bigint, 'its owner may send it again') from upsert_user('ann', telegram_id => 42);
select is(telegram_id, 4503599627370495, 'or change it, to any of 52 bits')
from upsert_user('ann', telegram_id => 4503599627370495);
select is(telegram_id, 42::bigint, 'which frees the old one') from upsert_user('bob', telegram_id => 42);

select throws_like(format('select upsert_user(%s)', arguments), refusal,
    format('upsert_user(%s) is refused', arguments))
from (values
    ('null', 'missing_argument: user%'), ($$''$$, 'invalid_name: user%'), ($$'  '$$, 'invalid_name: user%'),
    ($$E'ann\n'$$, 'invalid_name: user%'), ($$repeat('é', 256)$$, 'limit_exceeded: user%255%'),
    ($$'cy', telegram_id => 0$$, 'invalid_argument: telegram_id%'),
    ($$'cy', telegram_id => -1001234567890$$, 'invalid_argument: telegram_id%'),
    ($$'cy', joined_at => 'infinity'$$, 'invalid_time: joined_at%')
) calls (arguments, refusal);
select is(length(user_ref), 255, 'a name may have 255 characters of any script') from upsert_user(repeat('😀', 255));
select is(telegram_id, null, 'names differ by case') from upsert_user('Ann');

select is(array_agg(user_ref), '{Ann,ann}', 'users are listed by name') from list_users(page_size => 2);
select is(array_agg(user_ref), array['bob', repeat('😀', 255)], 'and go on from a cursor') from list_users('ann');
select throws_like($$select list_users(page_size => 1001)$$, 'limit_exceeded: page_size%', 'a page has at most 1,000');

select * from finish();
rollback;
