begin;
set local search_path = earnest, public;
select plan(30);

do $$ begin
    perform tests.set_clock('2026-03-10 12:00Z'), create_currency('pts', 0);
    perform upsert_user('early'), upsert_user('host'), upsert_user('set', 'Asia/Tokyo', 9, '2020-01-01Z');
end $$;

create temp table batch as select '[
    {"user": "ann", "timezone": "europe/berlin", "telegram_id": "11.0", "joined_at": "2021-05-01"},
    {"user": 42, "joined_at": "2026-03-09 20:00"},
    {"user": "cy"},
    {"user": "cy"},
    {"user": "early", "timezone": "Asia/Tokyo", "telegram_id": 12},
    {"user": "set"}
]'::jsonb as users;

select is(i::text, '(3,1,2,0)', 'users are added, filled in or already there')
from batch, import_users(users, 'America/New_York') i;
select is(i::text, '(0,0,6,0)', 'and a repeat finds them all there')
from batch, import_users(users, 'America/New_York') i;
select results_eq($$select user_ref collate "C", timezone, telegram_id, joined_at from users where user_ref <> 'host'
    order by 1$$,
    $$values ('42' collate "C", 'America/New_York', null::bigint, '2026-03-10 00:00Z'::timestamptz),
    ('ann', 'Europe/Berlin', 11, '2021-04-30 22:00Z'), ('cy', 'America/New_York', null, '1970-01-01Z'),
    ('early', 'Asia/Tokyo', 12, '1970-01-01Z'), ('set', 'Asia/Tokyo', 9, '2020-01-01Z')$$,
    'a date is the user''s own, a bare time is in the zone given, and what is left out is kept');

select throws_like(format('select attach_referral(%L, referral_code(%L))', u, 'host'), 'user_not_new: %',
    u || ' is not new to referrals')
from unnest('{ann, cy, early}'::text[]) u;
select is(status, 'pending', 'someone who joined yesterday is') from attach_referral('42', referral_code('host'));
select is(updated, 1, 'a later file may say when a user joined')
from import_users('[{"user": "cy", "joined_at": "2022-01-01"}]');
do $$ begin
    perform import_users('[{"user": "dee", "joined_at": "2022-01-01"}]');
    perform upsert_user('dee', 'Asia/Tokyo');
end $$;
select is(present, 1, 'a date is still the same once the user has a zone')
from import_users('[{"user": "dee", "joined_at": "2022-01-01"}]');

select alike(tests.import_refusal('import_users', jsonb_build_array('{"user": "new"}'::jsonb, item)),
    replace(refusal, ': ', ': item 2: ') || '%', format('%s is refused by its place', item))
from (values
    ('{"user": "set", "timezone": "UTC"}'::jsonb,
        $$import_conflict: the timezone of 'set' is already 'Asia/Tokyo', not 'UTC'$$),
    ('{"user": "set", "telegram_id": 8}', 'import_conflict: the telegram_id'),
    ('{"user": "set", "joined_at": "2020-01-02"}', 'import_conflict: the joined_at'),
    ('{"user": "x", "telegram_id": 9}', 'telegram_id_taken: '),
    ('{"user": "x", "telegram_id": 0}', 'invalid_argument: '),
    ('{"user": "x", "telegram_id": "@x"}', 'invalid_argument: '),
    ('{"user": "x", "timezone": "CET"}', 'invalid_timezone: '),
    ('{"user": "x", "joined_at": "2020-02-30"}', 'invalid_time: '),
    ('{"user": "x", "joined_at": "today"}', 'invalid_time: '),
    ('{"user": "x", "joined_at": "2026-03-11"}', 'future_history: '),
    ('{"user": "x", "zone": "UTC"}', 'unknown_field: '),
    ('{}', 'missing_argument: '), ('"x"', 'invalid_argument: ')
) bad (item, refusal);
select is_empty($$select from users where user_ref = 'new'$$, 'and takes its batch with it');
select alike(tests.import_refusal('import_users', '{"user": "x"}'), 'invalid_argument: users must be a JSON array%',
    'a batch is an array');

do $$ begin
    perform import_balances('[{"user": "ann", "currency": "pts", "amount": 5}]');
    perform reverse_transaction(g.id, 'r', clawback => true)
    from grant_reward('set', 'pts', 5, 'g') g, spend('set', 'pts', g.amount, 's');
    perform erase_user('ann'), erase_user('set');
end $$;
select is(erased, 2, 'a repeat skips those who were erased') from batch, import_users(users, 'America/New_York');
select is_empty($$select from users where user_ref = 'ann'$$, 'so they stay erased');
do $$ begin perform upsert_user('ann'); end $$;
select is((added, erased), (0, 1), 'and whoever comes back gets no second opening balance')
from import_balances('[{"user": "ann", "currency": "pts", "amount": 5}]');
select alike(tests.import_refusal('import_users', '[{"user": "x", "telegram_id": 9}]'), 'erased_debtor: item 1: %',
    'an import carries no debt over');
do $$ begin
    perform upsert_user('owing', telegram_id => 90), grant_reward('owing', 'pts', 5, 'owing');
    perform spend('owing', 'pts', 5, 'spent'), upsert_user('owing', telegram_id => 91);
    perform reverse_transaction((grant_reward('owing', 'pts', 5, 'owing')).id, 'back', clawback => true);
end $$;
select is(added, 1, 'an id that a living debtor gave up brings no debt, and is taken')
from import_users('[{"user": "y", "telegram_id": 90}]');
select is_empty('select * from reconcile()', 'all is consistent');

select * from finish();
rollback;
