begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock(tests.noon(1)), create_currency('PTS', 0), tests.subscribe('app', '{streak.milestone}');
select upsert_user(name) from unnest('{ada, bob, cy}'::text[]) name;
select create_task('visit', 'PTS', 1, 'daily', max_per_window => 2,
    streak_bonuses => '[{"days": 4, "amount": 100}, {"days": 2, "amount": "10"}]');

select is_empty($$ select * from streaks('ada') $$, 'there is no streak before the first completion');
select is(tests.claim_on('ada', 'visit', 1, 1, 2, 2, 3), '3/3', 'a streak counts days, not claims');
select is(tests.bonuses_paid('ada'), 10.0, 'a milestone pays once, though its day has two claims');
select results_eq($$ select e #>> '{data,days}', e #>> '{data,amount}' from tests.received('app') e $$,
    $$ values ('2', '10') $$, 'and is announced');
select tests.set_clock('2026-06-04T23:59:59Z');
select results_eq($$ select current_days, last_day, next_milestone from streaks('ada') $$,
    $$ values (3, date '2026-06-03', 4) $$, 'a streak lasts through the next day');
select is((task_progress('ada', 'visit')).streak, 3, 'in progress too');
select tests.set_clock('2026-06-05T00:00Z');
select results_eq($$ select current_days, longest_days, next_milestone from streaks('ada') $$, 'values (0, 3, 2)',
    'and ends with it');
select is((claim_task('ada', 'visit', 'k')).streak, 1, 'the next claim begins another');
select is(tests.claim_on('ada', 'visit', 6, 7, 8, 9), '5/5', 'which may become the longest');
select is(tests.bonuses_paid('ada'), 120.0, 'and has milestones of its own');
select update_task('visit', streak_bonuses => '[{"days": 5, "amount": 1000}, {"days": 6, "amount": 5}]');
select tests.claim_on('ada', 'visit', 9, 10);
select is(tests.bonuses_paid('ada'), 125.0, 'a new milestone pays those who reach it from then on');
select erase_user('ada')::text, upsert_user('ada');
select is(tests.claim_on('ada', 'visit', 11), '1/1', 'erasure ends a streak');

select create_task('tight', 'PTS', 1, 'daily', budget => 13, streak_bonuses => '[{"days": 1, "amount": 10}]');
select tests.claim('bob', 'tight'), tests.claim('cy', 'tight');
select is(array[balance('bob', 'PTS'), balance('cy', 'PTS'), (select budget_left from tasks where task = 'tight')],
    '{11, 1, 1}', 'bonuses come out of the budget, and one that does not fit leaves the reward alone');

select create_task('weekly', 'PTS', 1, 'weekly'), archive_task('tight');
select is((claim_task('bob', 'weekly', 'k')).streak, null, 'only a daily task has a streak');
select is_empty($$ select * from streaks('bob') $$, 'and an archived one is not listed');

-- A new user takes steps of the form "time" (a claim) or "time zone" (a move).
create function pg_temp.journey(zone text, steps text[]) returns text language plpgsql as $$
declare
    v_user text := (upsert_user(gen_random_uuid()::text, zone)).user_ref;
    v_step text;
    v_refused integer := 0;
begin
    foreach v_step in array steps loop
        perform tests.set_clock(('2026-' || split_part(v_step, ' ', 1) || 'Z')::timestamptz);
        if v_step like '% %' then
            perform upsert_user(v_user, split_part(v_step, ' ', 2));
        else
            v_refused := v_refused + (tests.claim(v_user, 'daily') <> 'paid')::integer;
        end if;
    end loop;
    return format('%s, %s refused', tests.streak_of(v_user, 'daily'), v_refused);
end;
$$;
select create_task('daily', 'PTS', 1, 'daily');
select is(pg_temp.journey(zone, steps::text[]), expected, behaviour)
from (values
    ('flying east pays no day twice, and keeps the streak', 'America/Los_Angeles',
        '{07-01T20:00, 07-01T21:00 Asia/Tokyo, 07-01T22:00, 07-02T10:00, 07-03T10:00}', '3/3, 1 refused'),
    ('flying west pays no day twice, and keeps the streak', 'Asia/Tokyo',
        '{07-01T16:00, 07-01T17:00 America/Los_Angeles, 07-01T18:00, 07-02T18:00, 07-03T18:00}', '2/2, 2 refused'),
    ('a day that a flight cuts to eight hours may be missed', 'America/Los_Angeles',
        '{07-01T20:00, 07-01T21:00 Asia/Tokyo, 07-03T10:00}', '2/2, 0 refused'),
    ('even if the user flies on', 'America/Los_Angeles',
        '{07-01T20:00, 07-01T21:00 Asia/Tokyo, 07-03T09:00 Asia/Seoul, 07-03T10:00}', '2/2, 0 refused'),
    ('a day that the date line skips is not missed', 'Pacific/Pago_Pago',
        '{07-01T12:00, 07-01T13:00 Pacific/Kiritimati, 07-02T12:00}', '2/2, 0 refused'),
    ('a flight excuses no whole day', 'America/Los_Angeles',
        '{07-01T20:00, 07-01T21:00 Asia/Tokyo, 07-04T10:00}', '1/1, 0 refused'),
    ('nor does a short hop', 'Europe/London',
        '{07-01T12:00, 07-01T13:00 Europe/Berlin, 07-03T12:00}', '1/1, 0 refused'),
    ('nor going east and back', 'America/Los_Angeles',
        '{07-01T20:00, 07-01T21:00 Asia/Tokyo, 07-02T08:00 America/Los_Angeles, 07-03T20:00}', '1/1, 0 refused'),
    ('a first zone keeps the streak', null,
        '{07-01T02:00, 07-01T03:00 America/Los_Angeles, 07-01T20:00, 07-02T20:00}', '2/2, 1 refused'),
    ('the 25 hours of a day on which clocks go back are one day of a streak', 'Europe/Berlin',
        '{10-23T22:00, 10-24T22:00, 10-25T22:59, 10-26T22:59}', '3/3, 1 refused'),
    ('a day of 23 hours is a day of a streak', 'Europe/Berlin',
        '{03-28T22:59, 03-29T21:59, 03-29T22:00}', '3/3, 0 refused'),
    ('and is missed like any other', 'Europe/Berlin', '{03-28T22:59, 03-29T22:00}', '1/1, 0 refused')
) c (behaviour, zone, steps, expected);

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
