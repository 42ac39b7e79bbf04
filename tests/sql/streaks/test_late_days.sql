begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock(tests.noon(1)), create_currency('PTS', 0);
select upsert_user(name) from unnest('{ada, bob, cy, dee, eve, fay}'::text[]) name;
select create_task('walk', 'PTS', 1, 'daily', arrival_kind => 'steps', late_days => 60,
    streak_bonuses => '[{"days": 3, "amount": 50}]');

-- On that day, the user reports each of those days in turn. The result is their streak.
create function pg_temp.sync(user_ref text, today integer, variadic days integer[]) returns text language sql as $$
    select tests.walk(user_ref, tests.noon(today)::text, 1, earnest_private.rfc3339(tests.noon(d))) from unnest(days) d;
    select tests.streak_of(user_ref, 'walk');
$$;

select pg_temp.sync('ada', 1, 1);
select is(pg_temp.sync('ada', 3, 3), '1/1', 'a day without a sample breaks a streak');
select is(pg_temp.sync('ada', 3, 2), '3/3', 'yesterday''s late sample mends it');
select is(tests.bonuses_paid('ada'), 50.0, 'and pays the milestone that today has now reached');
select tests.walk('ada', '2026-06-03T13:00Z', 5, '2026-06-02T20:00Z'), pg_temp.sync('ada', 4, 4);
select is(tests.bonuses_paid('ada'), 50.0, 'once');

select pg_temp.sync('bob', 9, 2, 3, 4);
select is(pg_temp.sync('bob', 9, 1), '0/4', 'a day before a streak lengthens it');
select is(tests.bonuses_paid('bob'), 50.0, 'and moves its milestone without paying it again');
select pg_temp.sync('bob', 9, 6, 7, 8);
select is(pg_temp.sync('bob', 9, 5), '8/8', 'a late day joins two streaks');
select is(tests.bonuses_paid('bob'), 100.0, 'which keep the bonuses that they had, and get no third');

select tests.report(variadic array(select tests.sample('cy', '2026-06-0' || d) from unnest('{9, 7, 8}'::int[]) d));
select tests.drain();
select is(array[tests.streak_of('cy', 'walk'), tests.bonuses_paid('cy')::text], '{3/3, 50}',
    'days may come in a batch');

select grant_streak_freezes('dee', 'walk', 1, 'k');
select is(pg_temp.sync('dee', 11, 9, 11), '2/2', 'a freeze covers a day that has not been synced');
select is(pg_temp.sync('dee', 11, 10), '3/3 +1', 'and comes back when it is');

select grant_streak_freezes('eve', 'walk', 1, 'k');
select is(pg_temp.sync('eve', 17, 11, 14, 15), '2/2', 'a user''s only freeze keeps their streak over yesterday');
select is(pg_temp.sync('eve', 17, 13), '3/3', 'a late day does not spend it on an older gap');
select is(pg_temp.sync('eve', 18, 18), '1/3 +1', 'and it is not used up if the streak ends after all');

select grant_streak_freezes('fay', 'walk', 30, 'a'), pg_temp.sync('fay', 23, 18, 23);
select grant_streak_freezes('fay', 'walk', 4, 'b');
select is(pg_temp.sync('fay', 23, 19, 20, 21, 22), '6/6 +34', 'freezes that come back may exceed 30');
select tests.set_clock(tests.noon(59));
select is(tests.streak_of('fay', 'walk'), '0/6 +34', 'and cover no more days than there are freezes');

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
