begin;
set local search_path = earnest, public;
set local datestyle = 'ISO';
select * from no_plan();
select tests.set_clock('2026-06-01T12:00Z');
select create_currency('PTS', 2), create_currency('GEM', 0), upsert_user('ann'), upsert_user('bob');
select create_task('visit', 'PTS', 7), set_withdrawal_policy('PTS', fee => 1);
select record_opening_balance('ann', 'PTS', 100, 'old'), grant_reward('ann', 'PTS', 50, 'g', reason => 'promo');
select claw_back(tests.earn('bob', 'visit')), refund((spend('ann', 'PTS', 20, 's')).id, 5, 'r');
select transfer('ann', 'bob', 'PTS', 3, 't'), tests.send_by_hand(tests.ask_to_withdraw('ann', 30));
select grant_reward('bob', 'PTS', 9, 'p', pending => true, post_at => '2026-06-02T12:00Z');
select tests.roll_up();
select tests.set_clock('2026-06-02T12:00Z'), tests.drain('pending-postings'), tests.mark_payout('ann', true);
select tests.set_clock('2026-06-04T23:30Z'), grant_reward('bob', 'PTS', 1, 'late');
select tests.set_clock('2026-06-05T12:00Z'), tests.roll_up();

select results_eq(
    $$ select concat_ws(' ', date, imported, issued, taken_back, spent, refunded, transferred, withdrawn, fees, '=',
        balances, held, owed) from money_by_day(currency => 'PTS') $$,
    array[
        '2026-06-01 100.00 57.00 7.00 20.00 5.00 3.00 0.00 0.00 = 105.00 30.00 135.00',
        '2026-06-02 0.00 9.00 0.00 0.00 0.00 0.00 29.00 1.00 = 114.00 0.00 114.00',
        '2026-06-03 0.00 0.00 0.00 0.00 0.00 0.00 0.00 0.00 = 114.00 0.00 114.00',
        '2026-06-04 0.00 1.00 0.00 0.00 0.00 0.00 0.00 0.00 = 115.00 0.00 115.00',
        '2026-06-05 0.00 0.00 0.00 0.00 0.00 0.00 0.00 0.00 = 115.00 0.00 115.00'
    ],
    'money counts on the day it was posted, and the days that no worker saw are made up'
);
select is((select count(*) from daily_money where currency = 'GEM'), 5::bigint, 'an unused currency has its days');
select results_eq(
    $$ select concat_ws(' ', source, postings, issued, taken_back) collate "default" from issued_by_source() $$,
    array['grant 3 60.00 0.00', 'task_reward 1 7.00 7.00'], 'a clawback counts against the source that paid'
);
select is_empty('select * from reconcile()', 'the rollups tie to the ledger');

create temp table healthy as select tests.all_rollups() as rows;
select is(rerun_rollups(), 30, 'a rerun takes the last 30 days');
select is(tests.all_rollups(), (table healthy), 'and gives the same rows');

-- What reconcile() says of the damage, and whether the calls that it names bring every row back. All is undone.
create function pg_temp.damaged(damage text) returns text language plpgsql
set search_path = earnest, earnest_private as $$
declare
    v_answer text;
    v_call text;
begin
    execute damage;
    v_answer := (select string_agg(distinct problem || ' ' || subject, ', ') from reconcile());
    foreach v_call in array array(select substring(detail from 'rerun_rollups\(.*\)') from reconcile()) loop
        execute 'select ' || v_call;
    end loop;
    if tests.all_rollups() = (table healthy) and not exists (select from reconcile()) then
        v_answer := v_answer || '; mended';
    end if;
    raise sqlstate 'UNDO0';
exception when sqlstate 'UNDO0' then
    return v_answer;
end;
$$;

select is(pg_temp.damaged(damage), 'wrong_rollup ' || subject || '; mended', 'named and mended: ' || damage)
from (values
    ('PTS on 2026-06-01', $$ update analytics_movements set amount = 21 where movement = 'spent' $$),
    ('PTS on 2026-06-01', $$ update analytics_movements set postings = 2 where movement = 'spent' $$),
    ('PTS on 2026-06-01', $$ update analytics_movements set reason = 'other' where reason = 'promo' $$),
    ('PTS on 2026-06-02', $$ delete from analytics_movements where movement = 'fees' $$),
    ('GEM on 2020-01-01', $$ insert into analytics_movements values ('2020-01-01', 'GEM', 'issued', '', '', 1, 1) $$),
    ('PTS on 2026-06-03', $$ update analytics_rollup_runs set balance_change = 1
        where date = '2026-06-03' and currency = 'PTS' $$),
    ('PTS on 2026-06-02', $$ update analytics_rollup_runs set held_change = 0 where held_change < 0 $$),
    ('PTS on 2026-06-04', $$ update analytics_rollup_runs set postings = 2 where postings = 1 $$),
    ('PTS on 2026-06-04', $$ delete from analytics_rollup_runs where postings = 1 $$),
    ('NONE on 2026-06-02', $$ insert into analytics_rollup_runs values ('2026-06-02', 'NONE', 1, 1, 0) $$),
    ('active users on 2026-06-01', $$ update analytics_days set active_users = 9 where date = '2026-06-01' $$),
    ('active users on 2026-06-04', $$ delete from analytics_user_days where date = '2026-06-04' $$)
) cases (subject, damage);

select configure(reporting_zone => 'Asia/Tokyo');
select ok((overview()).rollups_behind, 'a new zone leaves the rollups behind');
select is((select closing from period_report('2026-06-01', '2026-06-04', 'PTS')), 114.00, 'but not the report');
select tests.roll_up();
select is((select issued from money_by_day('2026-06-05', '2026-06-05', 'PTS')), 1.00, 'the worker dates all anew');
select ok(not (overview()).rollups_behind and not exists (select from reconcile()), 'and is then current');
select configure(reporting_zone => 'UTC'), tests.roll_up();
select is(tests.all_rollups(), (table healthy), 'going back gives the old rows');
select configure(reporting_zone => 'utc');
select is(tests.all_rollups(), (table healthy), 'naming the zone that is set restarts nothing');

select tests.set_clock('2026-06-09T12:00Z'), rerun_rollups('2026-06-09'), tests.roll_up();
select is((select count(*) from daily_money where currency = 'GEM'), 9::bigint, 'a rerun hides no missed day');

-- Grants in the last and first instants of the day and its neighbours, and what three ways of counting give the day.
create function pg_temp.issued_on(zone text, day date, eve timestamptz, hours interval) returns numeric[]
language plpgsql as $$
declare
    v_folded numeric;
begin
    perform configure(reporting_zone => zone);
    perform tests.set_clock(eve + after), grant_reward('ann', 'GEM', amount, zone || amount)
    from (values (1, '0'), (10, '1 microsecond'), (100, hours), (1000, hours + '1 microsecond')) g (amount, after);
    perform tests.roll_up();
    v_folded := (select issued from money_by_day(day, day, 'GEM'));
    perform rerun_rollups(day, day);
    return array[
        v_folded, (select issued from money_by_day(day, day, 'GEM')),
        (select issued from period_report(day, day, 'GEM', 'user') where user_ref = 'ann')
    ];
end;
$$;

select is(pg_temp.issued_on(zone, day, eve, hours), '{110, 110, 110}', format('%s in %s lasts %s', day, zone, hours))
from (values
    ('America/Santiago', date '2026-09-06', timestamptz '2026-09-06T03:59:59.999999Z', interval '23 hours'),
    ('Europe/Berlin', '2026-10-25', '2026-10-24T21:59:59.999999Z', '25 hours'),
    ('America/Havana', '2026-11-01', '2026-11-01T03:59:59.999999Z', '25 hours')
) cases (zone, day, eve, hours);

select is(tests.verdict(call), expected, call)
from (values
    ('conflicting_arguments', $$ money_by_day('2026-06-02', '2026-06-01') $$),
    ('limit_exceeded', $$ users_by_day('2000-01-01', '2026-06-01') $$),
    ('invalid_argument', $$ task_funnel('-infinity') $$),
    ('invalid_argument', $$ rerun_rollups(null, 'infinity') $$),
    ('ok', $$ period_report(null, '0001-01-03') $$),
    ('ok', $$ rerun_rollups('9999-12-29') $$),
    ('unknown_currency', $$ money_by_day(currency => 'none') $$),
    ('invalid_timezone', $$ configure(reporting_zone => '+03') $$),
    ('invalid_argument', $$ period_report(per => 'task') $$),
    ('missing_argument', $$ period_report(per => 'user') $$),
    ('invalid_cursor', $$ period_report(null, null, 'PTS', 'user', '=promo') $$),
    ('invalid_cursor', $$ period_report(null, null, 'PTS', 'reason', '12') $$),
    ('limit_exceeded', $$ period_report(page_size => 1001) $$)
) cases (expected, call);

select * from finish();
rollback;
