begin;
set local search_path = earnest, tests, public;
select * from no_plan();
set local timezone = 'Pacific/Kiritimati';
select set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), create_currency('GEM', 0);
select set_withdrawal_policy(c, daily_limit => 100) from unnest('{PTS, GEM}'::text[]) c;
select fund_users('ann', 'bob', 'cy', 'dee', 'eve'), grant_reward('ann', 'GEM', 100, 'gems');
create function pg_temp.day(p_user_ref text, p_now timestamptz default null) returns text language sql as $$
    select set_clock(p_now) where p_now is not null;
    select left_today || ' until ' || earnest_private.rfc3339(day_ends_at)
    from withdrawal_terms(p_user_ref) where currency = 'PTS';
$$;

create temporary table asked as select ask_to_withdraw('ann', 60) as id;
select throws_like($$ select quote_withdrawal('ann', 'PTS', 41) $$,
    'daily_limit_reached: % 40 PTS more until 2026-06-11T00:00:00Z', 'a refusal says what is left, and until when');
select is(verdict($$quote_withdrawal('ann', 'PTS', 40)$$), 'ok', 'the limit itself is allowed');
select is(verdict($$quote_withdrawal('ann', 'GEM', 100)$$), 'ok', 'each currency has its own');
select cancel_withdrawal(id) from asked;
select mark_payout(send_by_hand(ask_to_withdraw('ann', 70)), 3, true);
select is(pg_temp.day('ann'), '30 until 2026-06-11T00:00:00Z', 'what was paid counts, and what was refunded does not');
select erase_user('ann')::text, upsert_user('ann', 'Pacific/Noumea');
select is(pg_temp.day('ann'), '30 until 2026-06-11T00:00:00Z', 'erasure resets nothing');

-- At 13:00Z it is midnight in Noumea.
select ask_to_withdraw('bob', 100)::text, upsert_user('bob', 'Pacific/Noumea');
select upsert_user('cy', 'UTC'), ask_to_withdraw('cy', 100), upsert_user('cy', 'Pacific/Noumea');
select upsert_user('dee', 'UTC'), upsert_user('dee', 'Pacific/Noumea'), ask_to_withdraw('dee', 100);
select is(pg_temp.day(u, '2026-06-10T23:59:59Z'), '0 until 2026-06-11T00:00:00Z', 'the day is not cut short by ' || how)
from (values ('bob', 'a first zone'), ('cy', 'a later one'), ('dee', 'a move before its first request')) t (u, how);
select is(pg_temp.day('cy', '2026-06-11T00:00Z'), '100 until 2026-06-12T13:00:00Z', 'nor is the next');
select ask_to_withdraw('cy', 1)::text;
select is(pg_temp.day('cy', '2026-06-12T13:00Z'), '100 until 2026-06-13T13:00:00Z', 'and then days are local again');

select upsert_user('eve', 'Europe/Berlin'), set_clock('2026-10-24T21:59Z'), ask_to_withdraw('eve', 100);
select is(pg_temp.day('eve', '2026-10-24T22:00Z'), '100 until 2026-10-25T23:00:00Z', 'a day of 25 hours is one day');
select ask_to_withdraw('eve', 80)::text, set_withdrawal_policy('PTS', daily_limit => 50);
select is(pg_temp.day('eve'), '0 until 2026-10-25T23:00:00Z', 'a lowered limit leaves nothing, not less');

select * from finish();
rollback;
