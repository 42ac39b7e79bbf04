begin;
set local search_path = earnest, public;
select plan(24);

create function pg_temp.streak(p_user text) returns text language sql as $$
    select concat_ws(' ', current_days, longest_days, last_day) from streaks(p_user) where task = 'day';
$$;

do $$ begin
    perform tests.set_clock('2026-03-10 12:00Z'), create_currency('pts', 0), create_task('once', 'pts', 1);
    perform create_task('day', 'pts', 1, 'daily', max_per_window => 2,
        streak_bonuses => '[{"days": 3, "amount": 30}, {"days": 7, "amount": 70}]');
    perform create_task('walk', 'pts', 1, 'daily', arrival_kind => 'steps', min_total => 1, starts_on => '2026-01-01',
        late_days => 9, streak_bonuses => '[{"days": 3, "amount": 30}]');
    perform tests.move_in('ann', 'bob', 'cy', 'dee', 'eve', 'fay');
    perform tests.claim('dee', 'day');
    perform import_completions('[{"user": "eve", "task": "day", "completed_at": "2026-03-08"},
        {"user": "eve", "task": "day", "completed_at": "2026-03-09"}]');
end $$;

create temp table batch as select '[
    {"user": "ann", "task": "day", "current": 6, "longest": 20, "last_day": "2026-03-09"},
    {"user": "bob", "task": "day", "current": 7, "last_day": "2026-03-10"},
    {"user": "cy", "task": "day", "current": 0, "longest": 9, "last_day": "2026-01-05"},
    {"user": "dee", "task": "day", "current": 6, "last_day": "2026-03-09"},
    {"user": "eve", "task": "day", "current": 40, "last_day": "2026-03-09"},
    {"user": "fay", "task": "day", "current": 0, "longest": 0},
    {"user": "fay", "task": "walk", "current": 5, "last_day": "2026-03-10"}
]'::jsonb as streaks;

select is(i::text, '(6,0,1,0)', 'streaks are added') from batch, import_streaks(streaks) i;
select is(pg_temp.streak('ann'), '6 20 2026-03-09', 'with their length, their record and their last day');
select is(pg_temp.streak('cy'), '0 9 2026-01-05', 'a broken one keeps its record');
select is(pg_temp.streak('dee'), '7 7 2026-03-10', 'a claim made before the import continues one');
select is(pg_temp.streak('eve'), '40 40 2026-03-09', 'one may be longer than the completions show');
select is(tests.paid_windows('eve', 'day'), '{2026-03-08,2026-03-09}', 'and then adds none');

do $$ begin perform tests.claim(u, 'day') from unnest('{ann, bob}'::text[]) u; end $$;
select is(pg_temp.streak('ann'), '7 20 2026-03-10', 'the next day continues it');
select is(balance('ann', 'pts'), 71.0, 'and pays the milestone that it reaches, but none before');
select is(balance('bob', 'pts'), 1.0, 'a second turn does not pay the milestone of an imported day');
select is(i::text, '(0,6,1,0)', 'a repeat finds them there, though they have gone on')
from batch, import_streaks(streaks) i;

do $$ begin
    perform record_arrivals('[{"user": "fay", "kind": "steps", "occurred_at": "2026-03-09 10:00"}]');
    perform run_step('arrivals');
    perform import_completions('[{"user": "ann", "task": "day", "completed_at": "2026-03-08"}]');
end $$;
select is(balance('fay', 'pts'), 0.0, 'a late sample does not earn a day of the streak again');
select is(pg_temp.streak('ann'), '7 20 2026-03-10', 'completions that come later do not shorten it');

do $$ begin
    perform record_arrivals('[{"user": "cy", "kind": "steps", "occurred_at": "2026-03-10 10:00"}]');
    perform run_step('arrivals');
    perform import_streaks('[{"user": "cy", "task": "walk", "current": 2, "last_day": "2026-03-09"}]');
    perform record_arrivals('[{"user": "cy", "kind": "steps", "occurred_at": "2026-03-03 10:00"}]');
    perform run_step('arrivals');
end $$;
select is(balance('cy', 'pts'), 2.0, 'a late day does not pay a milestone that the import brought to a paid one');

do $$ begin
    perform tests.move_in('gus'), tests.claim('gus', 'day', '2026-03-05 12:00Z');
    perform grant_streak_freezes('gus', 'day', 2, 'f');
    perform tests.claim('gus', 'day', '2026-03-08 12:00Z');
    perform import_completions('[{"user": "gus", "task": "day", "completed_at": "2026-03-06"},
        {"user": "gus", "task": "day", "completed_at": "2026-03-07"}]');
end $$;
select is((current_days, freezes), (4, 2), 'imported days give back the freezes that covered them') from streaks('gus');
do $$ begin perform tests.set_clock('2026-03-10 12:00Z'); end $$;

select alike(tests.import_refusal('import_streaks', jsonb_build_array(good || change)),
    replace(refusal, ': ', ': item 1: ') || '%', format('an item with %s is refused', change))
from (values ('{"user": "ann", "task": "day", "current": 6, "last_day": "2026-03-09"}'::jsonb)) item (good)
cross join (values
    ('{"current": 5}'::jsonb, $$import_conflict: the streak at 'day' on 2026-03-09 of 'ann' is already '6', not '5'$$),
    ('{"longest": 19}', 'import_conflict: the longest'), ('{"longest": 5}', 'invalid_argument: longest'),
    ('{"current": 6.5}', 'invalid_argument: '), ('{"current": null}', 'missing_argument: '),
    ('{"last_day": null}', 'missing_argument: '), ('{"last_day": "2026-03-11"}', 'future_history: '),
    ('{"task": "once"}', 'invalid_argument: task')
) bad (change, refusal);

do $$ begin perform tests.claim('eve', 'day', '2026-03-11 12:00Z'); end $$;
select is(pg_temp.streak('eve'), '1 40 2026-03-11', 'a missed day breaks it, like any other');
select is_empty('select * from reconcile()', 'all is consistent');

select * from finish();
rollback;
