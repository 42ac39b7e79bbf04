begin;
select * from no_plan();
select tests.set_clock('2026-06-01T00:00Z');
select earnest.create_currency('PTS', 0);
select earnest.create_task('day', 'PTS', 10, 'daily', arrival_kind => 'steps', min_total => 10000);

select tests.walk('ada', '2026-06-10T08:00Z', 9999);
select results_eq($$ select state, total, min_total from earnest.task_progress('ada', 'day') $$,
    $$ values ('open', 9999.0, 10000.0) $$, 'progress shows the total so far');
select throws_ok($$ select earnest.claim_task('ada', 'day', 'k') $$, 'EA405',
    $$total_not_reached: the task 'day' takes a total of 10000, and 'ada' has 9999$$,
    'a claim short of the total is refused');
select tests.walk('ada', '2026-06-10T09:00Z', 1);
select is(earnest.balance('ada', 'PTS'), 10.0,
    'the arrival that reaches the total pays, though the day has its marker');
select results_eq($$ select state, total, completed_at, opens_at from earnest.task_progress('ada', 'day') $$,
    $$ values ('completed', 10000.0, timestamptz '2026-06-10T09:00Z', timestamptz '2026-06-11Z') $$,
    'progress shows it paid');
select is((select claimed from earnest.task_completions), false, 'the completion is not a claim');
select tests.walk('ada', '2026-06-10T10:00Z', 20000);
select is(earnest.balance('ada', 'PTS'), 10.0, 'more steps that day pay nothing more');
select is(tests.claim('ada', 'day'), 'already_claimed', 'nor does a claim');
select tests.walk('ada', '2026-06-11T00:00Z', 9999);
select is(tests.paid_windows('ada', 'day'), '{2026-06-10}', 'the next day starts from nothing');

select tests.report(tests.sample('bob', '2026-06-11T00:00Z', 10000));
select is(tests.claim('bob', 'day'), 'paid', 'a user who has the total may claim before the worker comes');
select tests.drain();
select is(earnest.balance('bob', 'PTS'), 10.0, 'and the worker pays no second time');

select tests.report(tests.sample('cy', '2026-06-11T00:00Z', 10000, kind => 'sleep'),
    tests.sample('cy', '2026-06-11T00:00Z', 1));
select tests.drain();
select is(tests.paid_windows('cy', 'day'), '{}', 'another kind does not count');

-- Revision, retraction and sources
select tests.report(tests.sample('dee', '2026-06-11T00:00Z', 6000, 'a')), tests.drain();
select tests.report(tests.sample('dee', '2026-06-11T00:00Z', 7000, 'a')), tests.drain();
select is(tests.paid_windows('dee', 'day'), '{}', 'a revision replaces its sample''s value');
select tests.report(tests.sample('dee', '2026-06-11T00:00Z', 10000, 'a')), tests.drain();
select is(earnest.balance('dee', 'PTS'), 10.0, 'a revision that reaches the total pays');
select tests.report(tests.sample('dee', '2026-06-11T00:00Z', 5, 'a')), tests.drain();
select earnest.retract_sample('dee', 'steps', 'a')::text, tests.drain();
select is(earnest.balance('dee', 'PTS'), 10.0, 'neither a revision nor a retraction takes back a reward');
select tests.walk('dee', '2026-06-11T01:00Z', 10000);
select is(earnest.balance('dee', 'PTS'), 10.0, 'and reaching the total anew does not pay anew');

select tests.report(tests.sample('eve', '2026-06-11T00:00Z', 10000, 'a'));
select earnest.retract_sample('eve', 'steps', 'a')::text, tests.drain();
select is(tests.paid_windows('eve', 'day'), '{}', 'a sample retracted before the worker comes earns nothing');

select earnest.set_sample_kind('steps', 'max');
select tests.report(
    tests.sample('fay', '2026-06-11T00:00Z', 6000, source => 'watch'),
    tests.sample('fay', '2026-06-11T00:00Z', 6000, source => 'phone')
), tests.drain();
select is(tests.paid_windows('fay', 'day'), '{}', 'steps that a watch and a phone both count are counted once');

-- Which window
select tests.walk('gus', '2026-06-11T20:00Z', 6000), tests.walk('gus', '2026-06-12T08:00Z', 6000);
select is(tests.paid_windows('gus', 'day'), '{}', 'two days do not add up');
select tests.walk('gus', '2026-06-12T09:00Z', 4000, occurred_at => '2026-06-11T23:00Z');
select is(tests.paid_windows('gus', 'day'), '{2026-06-11}', 'a sample of yesterday completes yesterday');
select is((earnest.task_progress('gus', 'day')).state, 'open', 'and leaves today open');

select tests.report(tests.sample('hal', '2026-06-11T08:00Z', 10000), tests.sample('hal', '2026-06-12T08:00Z', 10000)),
    tests.drain();
select is(tests.paid_windows('hal', 'day'), '{2026-06-11, 2026-06-12}', 'one batch can complete two windows');

select tests.set_clock('2026-06-12T23:59Z');
select tests.report(tests.sample('ida', '2026-06-12T23:58Z', 10000));
select tests.set_clock('2026-06-13T00:10Z'), tests.drain();
select is(array[tests.marked_days('ida'), tests.paid_windows('ida', 'day')], '{{2026-06-12}, {2026-06-12}}',
    'a worker that comes after midnight marks and pays the day of arrival');
select tests.set_clock('2026-06-13T23:59Z');
select tests.report(tests.sample('jo', '2026-06-12T08:00Z', 10000));
select tests.set_clock('2026-06-17T00:10Z'), tests.drain();
select is(array[tests.marked_days('jo'), tests.paid_windows('jo', 'day')], '{{2026-06-13}, {2026-06-12}}',
    'a worker that comes three days late marks the day of arrival, and still pays');

-- Zones
select earnest.upsert_user('east', 'America/Los_Angeles');
select tests.walk('east', '2026-06-17T20:00Z', 10000);
select earnest.upsert_user('east', 'Asia/Tokyo');
select tests.walk('east', '2026-06-17T21:00Z', 10000);
select is(tests.paid_windows('east', 'day'), '{2026-06-17}', 'moving east gives arrivals no new day early');
select tests.walk('east', '2026-06-18T07:00Z', 10000);
select is(tests.paid_windows('east', 'day'), '{2026-06-17, 2026-06-18}',
    'the next day pays once the old one has ended');

select earnest.upsert_user('west', 'Asia/Tokyo');
select tests.walk('west', '2026-06-18T16:00Z', 10000);
select earnest.upsert_user('west', 'America/Los_Angeles');
select tests.walk('west', '2026-06-18T17:00Z', 10000);
select is(tests.paid_windows('west', 'day'), '{2026-06-19}', 'moving west gives arrivals no past day');

select earnest.upsert_user('flyer', 'Europe/Berlin');
select earnest.upsert_user('flyer', 'Europe/London');
select tests.walk('flyer', '2026-06-18T18:00Z', 10000, occurred_at => '2026-06-17T12:00Z');
select is(tests.paid_windows('flyer', 'day'), '{2026-06-17}', 'yesterday''s steps pay after a change of zone');
select is((earnest.task_progress('flyer', 'day')).state, 'open', 'and that leaves today open too');

-- Suspension and erasure
select earnest.upsert_user('kim');
select earnest.suspend_user('kim');
select tests.walk('kim', '2026-06-19T08:00Z', 10000);
select is((select total from earnest.daily_totals('kim', 'steps')), 10000.0, 'a suspended user''s samples are stored');
select is(tests.paid_windows('kim', 'day'), '{}', 'but earn nothing');
select is((select due + scheduled + set_aside from earnest.queues where queue = 'arrivals'), 0::bigint,
    'and do not stay in the queue');
select earnest.unsuspend_user('kim');
select tests.walk('kim', '2026-06-19T09:00Z', 1);
select is(tests.paid_windows('kim', 'day'), '{2026-06-19}',
    'the next arrival after a suspension counts the whole window');

select earnest.create_task('first-steps', 'PTS', 100, arrival_kind => 'steps');
select tests.walk('lee', '2026-06-19T10:00Z', 10000);
select is(earnest.balance('lee', 'PTS'), 110.0, 'one arrival completes every task on its kind');
select earnest.erase_user('lee')::text;
select tests.walk('lee', '2026-06-19T11:00Z', 10000);
select is(earnest.balance('lee', 'PTS'), 0.0, 'an erased user who sends the day again earns nothing again');
select tests.walk('lee', '2026-06-20T11:00Z', 10000);
select is(earnest.balance('lee', 'PTS'), 10.0, 'and the next day earns only what repeats');

select is_empty('select * from earnest.reconcile()', 'all of this reconciles');

select * from finish();
rollback;
