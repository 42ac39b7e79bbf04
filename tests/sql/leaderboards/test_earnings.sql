begin;
set local search_path = earnest, tests, public;
select * from no_plan();

do $$ begin
    perform set_clock('2026-06-10 12:00Z'), create_currency('PTS', 0), create_currency('GEM', 0);
    perform create_leaderboard('all', 'earned', 'PTS'), create_leaderboard('day', 'earned', 'PTS', 'daily');
    perform upsert_user('bob'), score('ann', 100), score('bob', 100, '2026-06-10 12:10Z');
end $$;
select is(fresh_standings('all'), '1 ann 100, 2 bob 100', 'whoever got there first wins a tie');

do $$ begin perform score('bob', 20, '2026-06-10 12:20Z'), score('ann', 20); end $$;
select is(fresh_standings('all'), '1 bob 120, 2 ann 120', 'even within one microsecond');

do $$ begin
    perform record_opening_balance('ann', 'PTS', 1000, 'opening'), transfer('ann', 'bob', 'PTS', 500, 'gift');
    perform refund((spend('ann', 'PTS', 50, 'order')).id, 30, 'return'), grant_reward('ann', 'GEM', 9, 'gems');
    perform reverse_transaction((spend('ann', 'PTS', 5, 'slip')).id, 'undo');
    perform create_box('chest', 'PTS', '[{"amount": 7, "weight": 1}]', '1 day'), open_box('ann', 'chest', 'tap');
end $$;
select is(fresh_standings('all'), '1 bob 120, 2 ann 120',
    'an opening balance, a transfer, a spend, its refund or reversal, a prize and another currency change nothing');

create temp table granted as select score('ann', 50) as id;
select is(fresh_standings('all'), '1 ann 170, 2 bob 120', 'a grant counts');
do $$ begin perform refund(id, 10, 'part'), refund(id, 5, 'more') from granted; end $$;
select is(fresh_standings('all'), '1 ann 155, 2 bob 120', 'less its refunds');
do $$ begin perform reverse_transaction(id, 'rest') from granted; end $$;
select is(fresh_standings('all'), '1 bob 120, 2 ann 120', 'a reversal subtracts the rest, once');
do $$ begin perform refund(score('bob', 9, '2026-06-10 13:00Z'), 9, 'whole'), refund(score('cy', 9), 9, 'all'); end $$;
select is(fresh_standings('all'), '1 bob 120, 2 ann 120', 'a grant refunded whole neither ranks nor loses a tie');

do $$ begin
    perform create_task('visit', 'PTS', 3, 'daily', streak_bonuses => '[{"days": 2, "amount": 40}]');
    perform set_referral_policy('PTS', 200, 100, activates_on => 'back_end', commission_percents => '{100}');
    perform refer_in_turn('dee', 'eve'), activate_referral('eve'), claim('eve', 'visit'), settle_rewards();
    update granted set id = (grant_reward('ann', 'PTS', 1, 'later', pending => true)).id;
end $$;
select is(fresh_standings('day'), '1 dee 203, 2 bob 120, 3 ann 120, 4 eve 103',
    'task rewards, referral bonuses and commissions count, and what is pending does not');

do $$ begin
    perform claim('eve', 'visit', '2026-06-11 09:00Z'), post_pending(id) from granted;
    perform claw_back(t.id) from transactions t where t.to_user = 'dee' and t.kind = 'referral_bonus';
    perform score('dee', 2);
end $$;
select is(fresh_standings('day'), '1 eve 43, 2 dee 2, 3 ann 1',
    'a streak bonus counts, a pending grant does on the day it posts, and yesterday''s clawback costs nothing today');
select is(standings('day', '2026-06-10'), '1 bob 120, 2 ann 120, 3 eve 103, 4 dee 3',
    'it comes off the day on which it was earned, while that has not settled');

select * from finish();
rollback;
