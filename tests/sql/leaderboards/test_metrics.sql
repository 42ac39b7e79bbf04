begin;
set local search_path = earnest, tests, public;
select * from no_plan();

-- Wednesday 10 June is today. 31 May is last month, 7 June last week, and 8 June this week's Monday.
do $$
declare
    v_day date;
    v_count integer := 0;
begin
    perform set_clock('2026-05-31 00:00Z'), create_currency('PTS', 0), create_currency('GEM', 0);
    perform create_task('visit', 'GEM', 1, 'daily'), set_referral_policy('GEM', 1, 1, activates_on => 'back_end');
    perform upsert_user('ann');
    foreach v_day in array '{2026-05-31, 2026-06-07, 2026-06-08, 2026-06-10}'::date[] loop
        v_count := v_count + 1;
        perform score('ann', 1, v_day::timestamp at time zone 'UTC');
        perform report(sample('ann', v_day || 'T00:00Z', 1), sample('ann', v_day || 'T00:00Z', 50, kind => 'sleep'));
        perform refer_in_turn('ann', 'friend' || v_count), activate_referral('friend' || v_count);
    end loop;
    perform refer_in_turn('ann', 'idle');
end $$;

select is(
    standings((create_leaderboard(m.metric || ' ' || p.period, m.metric, m.currency, p.period, m.kind)).board),
    '1 ann ' || p.score, format('a %s board of %s counts from the first instant of its period', p.period, m.metric)
)
from (values ('earned', 'PTS', null), ('samples', null, 'steps'), ('referrals', null, null)) m (metric, currency, kind),
    (values ('daily', 1), ('weekly', 2), ('monthly', 3), ('all_time', 4)) p (period, score);

do $$ begin perform reject_referral((get_referral('friend4')).id); end $$;
select is(fresh_standings('referrals weekly'), '1 ann 1', 'a rejected referral no longer counts');

do $$ begin
    perform upsert_user('kiri', 'Pacific/Auckland'), set_clock('2026-06-10 13:00Z');
    perform report(sample('kiri', '2026-06-09T13:00Z', 7), sample('kiri', '2026-06-10T12:30Z', 100));
    perform report(sample('ann', '2026-06-10T20:00Z', 1000));
end $$;
select is(fresh_standings('samples daily'), '1 kiri 7, 2 ann 1',
    'samples count on the user''s own day, and not before their time');

do $$ begin
    perform retract_sample('kiri', 'steps', occurred_at => '2026-06-09T13:00Z'), set_sample_kind('steps', 'max');
    perform report(sample('bob', '2026-06-10T09:00Z', 30, source => 'watch'));
    perform report(sample('bob', '2026-06-10T09:00Z', 20, source => 'phone'));
    perform report(sample('abe', '2026-06-10T09:10Z', 30), sample('cy', '2026-06-10T08:00Z', 30));
    perform report(sample('cy', '2026-06-10T11:00Z', 0), sample('nil', '2026-06-10T08:00Z', 0));
end $$;
select is(fresh_standings('samples daily'), '1 cy 30, 2 bob 30, 3 abe 30, 4 ann 1',
    'sources combine as the kind says, a retraction counts for nothing, and the earlier sample wins a tie');

do $$ begin
    perform upsert_user(u) from unnest('{old, month, week, day, late}'::text[]) u;
    perform claim_on('old', 'visit', -6, -5, -4, -3, -2), claim_on('month', 'visit', 1, 2, 3, 4);
    perform claim_on('week', 'visit', 6, 7, 8), claim_on('late', 'visit', 9), claim_on('day', 'visit', 9, 10);
    perform claim('late', 'visit', noon(10) + interval '10 minutes');
end $$;
select is(standings((create_leaderboard('streak ' || period, 'streak', period => period)).board), expected,
    format('a %s board has each user''s longest streak on any of its days', period))
from (values
    ('daily', '1 day 2, 2 late 2'),
    ('weekly', '1 week 3, 2 day 2, 3 late 2'),
    ('monthly', '1 month 4, 2 week 3, 3 day 2, 4 late 2'),
    ('all_time', '1 old 5, 2 month 4, 3 week 3, 4 day 2, 5 late 2')
) p (period, expected);

do $$ begin perform create_task('read', 'GEM', 1, 'daily'), claim('old', 'read'); end $$;
select is(standings((create_leaderboard('readers', 'streak', task => 'read')).board), '1 old 1',
    'a board that names a task counts only its streaks');

do $$ begin
    perform configure(reporting_zone => 'Europe/Berlin');
    perform score('eve', 1, '2026-10-24 21:59:59.999999Z'), score('eve', 10, '2026-10-24 22:00Z');
    perform score('eve', 100, '2026-10-25 22:59:59.999999Z');
end $$;
select is(fresh_standings('earned daily'), '1 eve 110',
    'a day runs between midnights of the reporting zone, if for 25 hours');

select * from finish();
rollback;
