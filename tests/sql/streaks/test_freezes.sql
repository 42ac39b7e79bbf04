begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock(tests.noon(1)), create_currency('PTS', 0);
select upsert_user(name) from unnest('{ada, bob, cy}'::text[]) name;
select create_task('visit', 'PTS', 1, 'daily'), create_task('once', 'PTS', 1),
    create_task('gym', 'PTS', 1, 'daily', streak_bonuses => '[{"days": 2, "freezes": 2}]');

select is((grant_streak_freezes('ada', 'visit', 3, 'k')).freezes, 3, 'freezes can be granted before any streak');
select is((grant_streak_freezes('ada', 'visit', 3, 'k')).freezes, 3, 'a repeated key grants no more');
select tests.claim_on('ada', 'visit', 1, 2), tests.set_clock(tests.noon(4));
select is(tests.streak_of('ada', 'visit'), '2/2 +2', 'a freeze keeps a streak over a missed day');
select is(tests.claim_on('ada', 'visit', 4), '3/3 +2', 'which adds nothing to it');
select is(tests.claim_on('ada', 'visit', 8), '1/3 +2', 'a gap that is too long ends the streak, and costs no freeze');
select is(tests.claim_on('ada', 'visit', 11), '2/3', 'two freezes cover two days');
select is((grant_streak_freezes('ada', 'visit', 3, 'k')).freezes, 0, 'a key stays used when its freezes are');

select tests.claim_on('bob', 'visit', 11), tests.set_clock(tests.noon(13));
select is((grant_streak_freezes('bob', 'visit', 1, 'k')).current_days, 0, 'a freeze revives no streak');
select tests.claim_on('bob', 'visit', 13), tests.claim_on('bob', 'gym', 13);
select is(array[tests.claim_on('bob', 'gym', 15), tests.claim_on('bob', 'visit', 15)], '{1/1, 2/2}',
    'a freeze is for one task');

select grant_streak_freezes('cy', 'gym', 29, 'k');
select is(tests.claim_on('cy', 'gym', 15, 16), '2/2 +30', 'a milestone gives freezes, as far as there is room');
select is(tests.bonuses_paid('cy'), 0.0, 'and need not pay money');
select throws_like(format('select grant_streak_freezes(%s)', arguments), error, format('(%s) is refused', arguments))
from (values
    ($$'cy', 'gym', 1, 'more'$$, 'limit_exceeded: %'),
    ($$'ada', 'visit', 2, 'k'$$, 'idempotency_mismatch: %'),
    ($$'ada', 'gym', 3, 'k'$$, 'idempotency_mismatch: %'),
    ($$'ada', 'once', 1, 'new'$$, 'invalid_argument: task %'),
    ($$'ada', 'visit', null, 'new'$$, 'invalid_argument: freezes %'),
    ($$'ada', 'visit', 2147483647, 'new'$$, 'invalid_argument: freezes %'),
    ($$'ada', 'visit', 1, null$$, 'missing_argument: idempotency_key %'),
    ($$null, 'visit', 1, 'new'$$, 'missing_argument: user %')
) c (arguments, error);
select tests.set_clock(tests.noon(48));
select is(tests.streak_of('cy', 'gym'), '0/2 +30', '30 freezes do not cover 31 days');
select is(tests.claim_on('cy', 'gym', 47), '3/3', 'but 30');

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
