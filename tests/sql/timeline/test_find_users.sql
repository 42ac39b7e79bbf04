begin;
set local search_path = earnest, public;
select * from no_plan();
select create_currency('PTS', 0), set_withdrawal_policy('PTS'), tests.fund_users('ann', 'anna', 'a%n', 'bob', 'gone');
select upsert_user('bob', telegram_id => 4242), upsert_user('cy'), upsert_user(' pad ');
select set_preferences('cy', display_name => 'Ann Lee');
select upsert_user('many' || n) from generate_series(1, 40) n;
create temp table lost as select (transfer('gone', 'bob', 'PTS', 1, 'parting')).id;
select set_preferences('gone', display_name => 'Gone Away'), erase_user('gone');

create temp table cases as select * from (values
    ('the start of a name or, in any case, of a display name', 'ann', '{ann, anna, cy}'),
    ('spaces around the query do not matter', ' anna ', '{anna}'),
    ('unless the name has them', ' pad ', '{" pad "}'),
    ('no character is a wildcard', 'a%', '{a%n}'),
    ('a Telegram id', '4242', '{bob}'),
    ('a number too large for one finds nobody', repeat('9', 30), '{}'),
    ('a referral code, in any case', lower(referral_code('anna')), '{anna}'),
    ('a withdrawal', tests.ask_to_withdraw('ann', 5)::text, '{ann}'),
    ('both sides of a transaction', (transfer('ann', 'bob', 'PTS', 1, 't')).id::text, '{ann, bob}'),
    ('but not one who was erased', (select id::text from lost), '{bob}'),
    ('whose names find nobody', 'gone', '{}')
) cases (what, query, expected);
select is(array(select user_ref::text from find_users(query)), expected::text[], what) from cases;
select is((select count(*) from find_users('many')), 25::bigint, 'a common start gives 25');
select is(tests.verdict($$ find_users(null) $$), 'missing_argument', 'a query is required');

select * from finish();
rollback;
