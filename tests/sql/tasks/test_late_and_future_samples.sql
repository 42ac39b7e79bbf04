begin;
select * from no_plan();
-- A Wednesday.
select tests.set_clock('2026-06-10T12:00Z');
select earnest.create_currency('PTS', 0);
select earnest.create_task(task, 'PTS', 1, repeats, arrival_kind => 'steps', min_total => min_total,
    late_days => late_days)
from (values
    ('day', 'daily', 100, null), ('lenient', 'daily', 100, 3), ('week', 'weekly', 1000, null),
    ('month', 'monthly', 10000, null), ('ever', 'once', 100000, null)
) t (task, repeats, min_total, late_days);

-- The first day
select tests.walk('ada', '2026-06-10T13:00Z', 100000, occurred_at => '2026-06-09T23:59Z');
select tests.walk('ada', '2026-06-10T13:00Z', 1);
select is(earnest.balance('ada', 'PTS'), 0.0, 'nothing before a task''s first day pays, in any window');
select bag_eq($$ select distinct total from earnest.user_tasks('ada') $$, array[1], 'or shows in its progress');
select tests.walk('ada', '2026-06-10T13:00Z', 99, occurred_at => '2026-06-10T00:00Z');
select is(tests.paid_windows('ada', 'day'), '{2026-06-10}', 'the whole of the first day counts');

select earnest.upsert_user('auckland', 'Pacific/Auckland');
select tests.walk('auckland', '2026-06-10T13:00Z', 100, occurred_at => '2026-06-10T11:00Z');
select is(tests.paid_windows('auckland', 'day'), '{}',
    'the first day is the one it was for the user when the task was made');

select earnest.create_task('soon', 'PTS', 1, 'weekly', arrival_kind => 'steps', min_total => 100,
    starts_on => '2026-06-12');
select tests.walk('bob', '2026-06-11T12:00Z', 100), tests.walk('bob', '2026-06-12T12:00Z', 99);
select is(tests.paid_windows('bob', 'soon'), '{}', 'nothing counts before a first day that was named');
select tests.walk('bob', '2026-06-12T13:00Z', 1);
select is(tests.paid_windows('bob', 'soon'), '{2026-06-08}', 'and the rest of that week does');

-- Longer windows
select tests.walk('cy', '2026-06-12T12:00Z', 500), tests.walk('cy', '2026-06-14T23:00Z', 499),
    tests.walk('cy', '2026-06-15T00:00Z', 1);
select is(tests.paid_windows('cy', 'week'), '{}', 'Monday starts a new week');
select tests.walk('cy', '2026-06-15T08:00Z', 1, occurred_at => '2026-06-14T23:30Z');
select is(tests.paid_windows('cy', 'week'), '{2026-06-08}',
    'Sunday''s sample, sent on Monday, completes the week that holds it');
select tests.walk('cy', '2026-06-30T12:00Z', 8998), tests.walk('cy', '2026-07-01T00:00Z', 1);
select is(tests.paid_windows('cy', 'month'), '{}', 'the first starts a new month');
select tests.walk('cy', '2026-07-01T08:00Z', 1, occurred_at => '2026-06-30T23:00Z');
select is(tests.paid_windows('cy', 'month'), '{2026-06-01}', 'a month adds up its days');
select is((earnest.task_progress('cy', 'ever')).total, 10001.0, 'a one-time task adds up every day');
select tests.walk('cy', '2026-07-02T08:00Z', 89999), tests.walk('cy', '2026-07-03T08:00Z', 100000);
select is(tests.paid_windows('cy', 'ever'), '{null}', 'and pays once');

-- Late samples
select tests.walk('dee', '2026-07-06T23:00Z', 100, occurred_at => '2026-07-03T00:00Z');
select is(tests.paid_windows('dee', 'lenient'), '{2026-07-03}',
    'Friday''s steps, synced on Monday, pay a task that accepts them');
select is(tests.paid_windows('dee', 'day'), '{}', 'but not one that does not');
select is(tests.marked_days('dee'), '{}', 'a late sample makes no marker');
select tests.walk('dee', '2026-07-06T23:00Z', 100, occurred_at => '2026-07-02T23:59Z');
select is(tests.paid_windows('dee', 'lenient'), '{2026-07-03}', 'Thursday''s are too late');

select tests.report(tests.sample('eve', '2026-07-03T12:00Z', 100));
select tests.set_clock('2026-07-10T12:00Z'), tests.drain();
select is(tests.paid_windows('eve', 'lenient'), '{2026-07-03}',
    'lateness is judged on arrival, not when the worker comes');

-- Future samples
select tests.walk('fay', '2026-07-10T12:00Z', 100, occurred_at => '2026-07-13T12:00Z');
select tests.walk('fay', '2026-07-13T11:00Z', 1, occurred_at => '2026-07-12T12:00Z');
select is(tests.paid_windows('fay', 'day'), '{}', 'a future sample pays nothing before its time');
select is(tests.claim('fay', 'day'), 'total_not_reached', 'and backs no claim');
select tests.walk('gus', '2026-07-13T11:00Z', 100, occurred_at => '2026-07-13T12:00Z');
select tests.walk('gus', '2026-07-13T11:00Z', 1);
select is(tests.paid_windows('gus', 'day'), '{}', 'a fresh sample does not bring it forward');
select tests.walk('hal', '2026-07-13T11:00Z', 100, occurred_at => '2026-07-13T12:00Z');
select tests.walk('ida', '2026-07-13T11:00Z', 100, occurred_at => '2026-07-13T12:00Z');
select earnest.retract_sample('ida', 'steps', occurred_at => '2026-07-13T12:00Z')::text;
select tests.set_clock('2026-07-13T12:00Z'), tests.drain();
select bag_eq($$ select user_ref from earnest.task_completions where task = 'day' and period = '2026-07-13' $$,
    array['fay', 'gus', 'hal'], 'it pays when its time comes, with no further arrival, unless it was retracted');
select is(tests.marked_days('hal'), '{}', 'a future sample makes no marker, even then');

-- As a device does once its clock has been put right.
select tests.report(tests.sample('jo', '2026-07-16T12:00Z', 1000, 'a'));
select tests.report(tests.sample('jo', '2026-07-13T12:00Z', 1000, 'a')), tests.drain();
select is(tests.paid_windows('jo', 'day'), '{}',
    'a sample moved back from the future pays no window that has not begun');
select is((earnest.task_progress('jo', 'day')).state, 'open', 'and leaves today open');
select is((earnest.task_progress('jo', 'week')).total, 0.0, 'nor does it count in the week yet');
select tests.set_clock('2026-07-16T12:00Z'), tests.drain();
select is(tests.paid_windows('jo', 'day'), '{2026-07-16}', 'it pays on the day it is filed under');

select earnest.set_sample_kind('steps', 'max');
select tests.report(
    tests.sample('kim', '2026-07-15', 300, source => 'watch'),
    tests.sample('kim', '2026-07-15', 200, source => 'phone'),
    tests.sample('kim', '2026-07-16', 400, source => 'phone'));
select is((earnest.task_progress('kim', 'week')).total, 700.0, 'a week takes the largest source of each day');

select * from finish();
rollback;
