begin;
select * from no_plan();
select tests.set_clock('2026-01-01T00:00Z');
select earnest.create_currency('PTS', 0);
select earnest.create_task(repeats, 'PTS', 1, repeats) from unnest('{once, daily, weekly, monthly}'::text[]) repeats;

-- A new user claims, perhaps changes zone, and tries again just before the window should open and as it does.
create function pg_temp.reopening(task text, zone text, claimed_at timestamptz, opens_at timestamptz,
    variadic moves text[] default '{}')
returns text[] language plpgsql as $$
declare
    v_user text := gen_random_uuid();
    v_seen text[];
begin
    perform earnest.upsert_user(v_user, zone);
    v_seen := array[tests.claim(v_user, task, claimed_at)];
    perform earnest.upsert_user(v_user, move) from unnest(moves) move;
    v_seen := v_seen || tests.claim(v_user, task);
    v_seen := v_seen || format('opens %s late', (earnest.task_progress(v_user, task)).opens_at - opens_at);
    v_seen := v_seen || tests.claim(v_user, task, opens_at - interval '1 microsecond');
    v_seen := v_seen || tests.claim(v_user, task, opens_at);
    return v_seen || tests.claim(v_user, task);
end;
$$;

select is(
    pg_temp.reopening(task, zone, claimed_at::timestamptz, opens_at::timestamptz, variadic moves::text[]),
    '{paid, already_claimed, opens 00:00:00 late, already_claimed, paid, already_claimed}', behaviour)
from (values
    ('a day ends at midnight in UTC for a user without a zone',
        'daily', null, '2026-06-10T00:00Z', '2026-06-11T00:00Z', '{}'),
    ('a day ends at the user''s midnight', 'daily', 'Asia/Kathmandu', '2026-06-10T18:14Z', '2026-06-10T18:15Z', '{}'),
    ('a day of 23 hours is one window', 'daily', 'Europe/Berlin', '2026-03-28T23:00Z', '2026-03-29T22:00Z', '{}'),
    ('a day of 25 hours is one window', 'daily', 'Europe/Berlin', '2026-10-24T22:00Z', '2026-10-25T23:00Z', '{}'),
    ('a day whose midnight is skipped opens with its first hour',
        'daily', 'America/Havana', '2026-03-07T12:00Z', '2026-03-08T05:00Z', '{}'),
    ('a day with two midnights opens at the first',
        'daily', 'America/Havana', '2026-10-31T12:00Z', '2026-11-01T04:00Z', '{}'),
    ('a day whose last hour repeats ends after it',
        'daily', 'America/Santiago', '2026-04-04T12:00Z', '2026-04-05T04:00Z', '{}'),
    ('a week claimed on Monday opens on the next',
        'weekly', 'Europe/Berlin', '2026-06-07T22:00Z', '2026-06-14T22:00Z', '{}'),
    ('a week claimed on Sunday opens on Monday',
        'weekly', 'Europe/Berlin', '2026-06-14T12:00Z', '2026-06-14T22:00Z', '{}'),
    ('a week runs over the new year', 'weekly', 'UTC', '2026-12-28T12:00Z', '2027-01-04T00:00Z', '{}'),
    ('a month claimed on its last day opens on the first',
        'monthly', 'Asia/Tokyo', '2027-01-31T12:00Z', '2027-01-31T15:00Z', '{}'),
    ('a month includes its leap day', 'monthly', 'UTC', '2028-02-01T00:00Z', '2028-03-01T00:00Z', '{}'),
    ('moving east, into tomorrow, opens no day before the old one ends',
        'daily', 'America/Los_Angeles', '2026-06-10T20:00Z', '2026-06-11T07:00Z', '{Asia/Tokyo}'),
    ('moving west, into yesterday, reopens no day',
        'daily', 'Asia/Tokyo', '2026-06-10T16:00Z', '2026-06-12T07:00Z', '{America/Los_Angeles}'),
    ('crossing the date line skips a day and pays for one',
        'daily', 'Pacific/Pago_Pago', '2026-06-10T12:00Z', '2026-06-11T11:00Z', '{Pacific/Kiritimati}'),
    ('moving east twice opens no day early',
        'daily', 'America/Los_Angeles', '2026-06-10T23:00Z', '2026-06-11T07:00Z', '{Europe/Berlin, Asia/Tokyo}'),
    ('moving east and back changes nothing',
        'daily', 'Europe/Berlin', '2026-06-10T20:00Z', '2026-06-10T22:00Z', '{Asia/Tokyo, Europe/Berlin}'),
    ('moving east on a Sunday opens no week early',
        'weekly', 'Europe/Berlin', '2026-06-14T20:00Z', '2026-06-14T22:00Z', '{Asia/Tokyo}'),
    ('moving west on the first reopens no month',
        'monthly', 'Asia/Tokyo', '2026-05-31T16:00Z', '2026-06-30T22:00Z', '{Europe/Berlin}'),
    ('a first zone in the east pays no day twice',
        'daily', null, '2026-06-10T20:00Z', '2026-06-11T00:00Z', '{Asia/Tokyo}'),
    ('a first zone in the west reopens no day',
        'daily', null, '2026-06-10T02:00Z', '2026-06-11T07:00Z', '{America/Los_Angeles}')
) c (behaviour, task, zone, claimed_at, opens_at, moves);

select earnest.upsert_user('ada', 'Asia/Tokyo');
select is((earnest.claim_task('ada', 'once', 'k')).opens_again_at, null, 'a one-time task names no time to come back');
select is(tests.claim('ada', 'once', '2036-06-10T12:00Z'), 'already_claimed', 'and never opens again');

select earnest.upsert_user('cy', 'Asia/Tokyo');
select tests.claim('cy', 'weekly', '2026-06-10T12:00Z');
select bag_eq($$ select task, state, first_day, last_day, completed_at, total
    from earnest.user_tasks('cy') where task <> 'once' $$,
    $$ values ('daily', 'open', date '2026-06-10', date '2026-06-10', null::timestamptz, null::numeric),
        ('weekly', 'completed', '2026-06-08', '2026-06-14', '2026-06-10T12:00Z', null),
        ('monthly', 'open', '2026-06-01', '2026-06-30', null, null) $$,
    'progress names the current window');
select results_eq($$ select state, first_day, last_day, opens_at from earnest.task_progress('ada', 'once') $$,
    $$ values ('completed', null::date, null::date, null::timestamptz) $$, 'a one-time task has no window to name');

select earnest.create_task('launch', 'PTS', 1, 'weekly', starts_on => '2026-06-12');
select is(tests.claim('ada', 'launch', '2026-06-11T14:59:59Z'), 'task_not_started',
    'a task is not claimed before its first day');
select results_eq($$ select state, opens_at from earnest.task_progress('ada', 'launch') $$,
    $$ values ('not_started', timestamptz '2026-06-11T15:00Z') $$, 'progress says when that is');
select is(tests.claim('ada', 'launch', '2026-06-11T15:00Z'), 'paid', 'the first day is the user''s');

select earnest.upsert_user('bob');
select is(tests.claim('bob', 'launch'), 'task_not_started', 'so it has not begun further west');
select earnest.upsert_user('bob', 'Asia/Tokyo');
select is(tests.claim('bob', 'launch'), 'paid', 'a user''s first zone applies at once');

select * from finish();
rollback;
