begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select create_currency('PTS', 0), create_currency('GEM', 0), upsert_user('ann'), upsert_user('bob');
select create_task('photo', 'PTS', 1, verified_by => 'review'), set_referral_policy('PTS', activates_on => 'back_end'),
    create_task('ad', 'PTS', 1, verified_by => 'postback', secret => repeat('s', 32)), pause_task('ad');

-- Seven of each at each of three instants.
select
    tests.set_clock(at), grant_reward('ann', 'PTS', 1, 'a' || key), grant_reward('ann', 'GEM', 1, 'b' || key),
    grant_reward('ann', 'PTS', 1, 'c' || key, pending => true),
    void_pending((grant_reward('ann', 'PTS', 1, 'd' || key, pending => true)).id),
    reject_proof((claim_task('ann', 'photo', key, 'here')).attempt_id), tests.refer_in_turn('ann', key),
    record_postback('ad', sha256(repeat('s', 32)::bytea), 'ann', event_id => key),
    tests.report(tests.sample('ann', at::text, kind => 'kind' || n))
from (
    select timestamptz '2026-06-10T12:00Z' + day * interval '24 hours' as at, n, 'k' || day || n as key
    from generate_series(0, 2) day, generate_series(1, 7) n order by 1, 2
) turns;

select is(cardinality(tests.paged_timeline('ann', 1000)), 21 * 9 + 1, 'one page holds every moment');
select is(tests.paged_timeline('ann', size), tests.paged_timeline('ann', 1000),
    format('pages of %s show each once, though many share an instant', size))
from unnest('{1, 3, 50}'::integer[]) size;

-- With no other kind of moment to fill the page, an older one is next when an instant's are used up.
select tests.set_clock('2026-06-11T12:00Z'), upsert_user('cy');
select tests.set_clock(timestamptz '2026-06-12T11:00Z' + n / 4 * interval '1 hour'),
    record_postback('ad', sha256(repeat('s', 32)::bytea), 'cy', event_id => 'cy' || n)
from generate_series(0, 7) n;
select is(cardinality(tests.paged_timeline('cy', 1)), 9, 'also when all are of one kind');

select tests.report(variadic array(
    select tests.sample('bob', (timestamptz '2026-06-01T12:00Z' - n * interval '24 hours')::text, 1, n::text)
    from generate_series(1, 30) n
));
select tests.report(tests.sample('bob', '2026-06-12T11:00Z', 2, '25'));
select tests.report(tests.sample('bob', '2020-01-01T00:00Z', 2, '2'));
select is(tests.paged_timeline('bob', 2), tests.paged_timeline('bob', 1000), 'also a day whose sample was moved away');

select is(tests.verdict(format('user_timeline(%L, %L)', 'ann', c)), 'invalid_cursor', format('%L is no cursor', c))
from unnest(array['', 'x', '2026-06-10T12:00:00Z', '2026-13-40T12:00:00Z 0']) c;

select * from finish();
rollback;
