begin;
select * from no_plan();

create temporary table made as
select earnest.create_api_key('shop') as shop, earnest.create_api_key('ops', '{admin, admin}') as ops;

create function pg_temp.authorize(key text, scope text) returns boolean language sql as $$
    select earnest.authorize(sha256(convert_to(key, 'UTF8')), scope);
$$;

select results_eq('select name::text collate "default", scopes from earnest.api_keys order by name',
    $$ values ('ops', '{admin}'::text[]), ('shop', '{arrivals, claims, postings, read, users}') $$,
    'a key has the scopes of a back end unless it is given others');
select is_empty('select from earnest_private.api_keys k, made where strpos(k::text, substr(shop, 9)) > 0',
    'the key itself is not stored');

select throws_ok($$ select earnest.create_api_key('shop') $$, 'EA603', null, 'a name in use is refused');
select throws_ok($$ select earnest.create_api_key('x', '{write}') $$, 'EA002', null, 'so is an unknown scope');
select throws_ok($$ select earnest.create_api_key('x', '{read, null}') $$, 'EA002', null, 'a null one');
select throws_ok($$ select earnest.create_api_key('x', '{}') $$, 'EA001', null, 'and none at all');

select setseed(0.5);
create temporary table seeded as select earnest.create_api_key('first') as key;
select setseed(0.5);
select isnt(earnest.create_api_key('second'), (table seeded), 'setseed() does not decide a key');

select is(earnest_private.actor(), session_user::text, 'in SQL, the actor is the role');
select ok(pg_temp.authorize(shop, 'postings'), 'a key is good for its scopes') from made;
select is(earnest_private.actor(), session_user || '/shop', 'and is then named after the role');
select throws_ok($$ select pg_temp.authorize(shop, 'admin') from made $$, 'EA602', null, 'it is good for no other');
select throws_ok($$ select pg_temp.authorize(shop, null) from made $$, 'EA602', null, 'nor for a null one');
select ok(pg_temp.authorize(ops, 'claims'), 'admin allows everything') from made;
select throws_ok($$ select pg_temp.authorize(null, 'read') $$, 'EA601', null, 'no key is refused');

select earnest.revoke_api_key('shop');
select throws_ok($$ select earnest.revoke_api_key('shop') $$, 'EA604', null, 'a key is revoked once');
select lives_ok($$ select earnest.create_api_key('shop') $$, 'its name is free again');
select throws_ok($$ select pg_temp.authorize(shop, 'read') from made $$, 'EA601', null, 'and it stays refused');

select * from finish();
rollback;
