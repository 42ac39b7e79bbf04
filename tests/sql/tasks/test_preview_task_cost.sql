begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-17T12:00Z');
select tests.report(tests.sample(name, '2026-06-' || t || 'Z', steps, ref))
from (values
    ('ada', '13T08:00', 60, 'a'), ('ada', '13T09:00', 40, 'b'), ('ada', '14T08:00', 99, 'c'),
    ('ada', '15T08:00', 100, 'd'), ('ada', '16T08:00', 100, 'e'), ('ada', '17T08:00', 100, 'retracted'),
    ('ada', '17T20:00', 100, 'future'), ('bob', '15T08:00', 50, 'a'), ('bob', '16T08:00', 50, 'b'),
    ('cy', '15T08:00', 100, 'a')
) s (name, t, steps, ref);
select retract_sample('ada', 'steps', 'retracted')::text, suspend_user('cy');
set transaction read only;

select is(preview::text, expected, behaviour)
from (values
    ('a preview counts days that reach the total, without retracted or future samples, or suspended users',
        preview_task_cost('steps', 100, 2.5, '2026-06-01', '2026-06-30'), '(3,1,7.5,2,7.5)'),
    ('both dates are included', preview_task_cost('steps', 100, 1, '2026-06-13', '2026-06-15'), '(2,1,2,2,2)'),
    ('weeks start on Monday', preview_task_cost('steps', 100, 1, '2026-06-01', '2026-06-30', 'weekly'), '(3,2,3,2,2)'),
    ('a window is cut at the first date',
        preview_task_cost('steps', 100, 1, '2026-06-14', '2026-06-30', 'weekly'), '(2,2,2,2,1)'),
    ('a one-time task pays once', preview_task_cost('steps', 1, 1, '0001-01-03', '9999-12-29', 'once'), '(2,2,2,2,1)'),
    ('samples can be counted',
        preview_task_cost('steps', 2, 1, '2026-06-01', '2026-06-30', measure => 'count'), '(1,1,1,2,1)'),
    ('a cap per user applies',
        preview_task_cost('steps', 50, 1, '2026-06-01', '2026-06-30', max_per_user => 3), '(5,2,5,2,3)'),
    ('no samples cost nothing', preview_task_cost('sleep', 1, 1, '2026-06-01', '2026-06-30'), '(0,0,0,0,0)')
) c (behaviour, preview, expected);

select throws_like(format('select preview_task_cost(%s)', arguments), error, format('(%s) is refused', arguments))
from (values
    ($$null, 1, 1, '2026-06-01', '2026-06-01'$$, 'missing_argument: arrival_kind %'),
    ($$'k', null, 1, '2026-06-01', '2026-06-01'$$, 'invalid_argument: min_total %'),
    ($$'k', 1, 'NaN', '2026-06-01', '2026-06-01'$$, 'invalid_amount: %'),
    ($$'k', 1, null, '2026-06-01', '2026-06-01'$$, 'invalid_amount: %'),
    ($$'k', 1, 1, '2026-06-01', null$$, 'missing_argument: %'),
    ($$'k', 1, 1, '-infinity', '2026-06-01'$$, 'invalid_argument: from_date %'),
    ($$'k', 1, 1, '2026-06-02', '2026-06-01'$$, 'conflicting_arguments: %'),
    ($$'k', 1, 1, '2026-06-01', '2026-06-01', 'unlimited'$$, 'invalid_argument: repeats %')
) c (arguments, error);

select * from finish();
rollback;
