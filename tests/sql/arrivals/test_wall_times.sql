begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');

select tests.report(tests.sample('ann', '2024-01-13 12:00', 6000), tests.sample('ann', '2024-01-13 13:00', 50));
select earnest.upsert_user('ann', 'Europe/Berlin');
select is(tests.report(tests.sample('ann', '2024-01-13 12:00', 6000), tests.sample('ann', '2024-01-13 13:00', 50)),
    'duplicate 2', 'times without an offset are repeats after the zone has changed');
select is(
    (earnest.record_arrivals(jsonb_build_array(tests.sample('ann', '2024-01-13 12:00', 6000)), 'Asia/Tokyo')).duplicate,
    1, 'and under any zone that the call names');
select throws_like($$select tests.report(tests.sample('ann', '2024-01-13 12:00', 7))$$, 'sample_conflict: %',
    'another value for such a time is still refused');
select is(tests.report(tests.sample('ann', '2024-01-13 12:00', 1, kind => 'laps')), 'stored 1, historical 1',
    'another kind at that time is another sample');
select is((select occurred_at from earnest.samples where kind = 'laps'), '2024-01-13T11:00Z', 'in the zone of today');

select earnest.upsert_user('bob', 'America/New_York');
select is(tests.report(tests.sample('bob', '2016-03-13 02:00', 0), tests.sample('bob', '2016-03-13 03:00', 7)),
    'stored 2, historical 2', 'an hour that the clocks skip does not collide with the next');

select tests.report(tests.sample('cy', '2026-06-09T23:59:59.9999999Z'));
select is((select local_date from earnest.samples where user_ref = 'cy'), '2026-06-09',
    'the last tick of a day is not rounded into the next');

select is(array[(earnest.upsert_user('di', 'singapore')).timezone, (earnest.upsert_user('ed', 'GMT')).timezone],
    '{Singapore, GMT}', 'a zone whose name is one word is accepted');

select earnest.create_currency('PTS', 0), earnest.create_task('walk', 'PTS', 1, 'daily', null, 'steps', 100);
select tests.walk('flo', '2026-06-12T04:00Z', 100);
select earnest.upsert_user('flo', 'America/Los_Angeles');
select is((earnest.task_progress('flo', 'walk')).state, 'open',
    'a first zone in the west puts the user back on a day that is open for arrivals, and progress says so');
select tests.walk('flo', '2026-06-12T04:10Z', 100);
select is(tests.paid_windows('flo', 'walk'), '{2026-06-11, 2026-06-12}', 'each day pays once, for its own samples');

select * from finish();
rollback;
