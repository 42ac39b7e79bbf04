-- The whole bot: Earnest's worker does the talking.
begin;

select code from earnest.create_currency('coins', 0) \gset

select task from earnest.create_task('check-in', 'coins', 10, repeats => 'daily', verified_by => 'nothing',
    streak_bonuses => '[{"days": 7, "amount": 100}]') \gset

select task from earnest.create_task('riddle', 'coins', 50, verified_by => 'code', secret => 'echo',
    description => 'What answers in every language, and never speaks first?') \gset

-- Both get their bonus once the friend has solved the riddle. The inviter then gets 10% of the friend's rewards.
select currency from earnest.set_referral_policy('coins', referrer_amount => 100, referee_amount => 20,
    activates_on => 'task', task => 'riddle', commission_percents => '{10}') \gset

select box from earnest.create_box('daily', 'coins', cooldown => '1 day', budget => 100000,
    prizes => '[{"amount": 5, "weight": 80}, {"amount": 25, "weight": 19}, {"amount": 500, "weight": 1}]') \gset

select currency from earnest.set_withdrawal_policy('coins', min_amount => 100, daily_limit => 1000,
    asset => 'USDT', rate => 0.01, auto_approve_below => 500) \gset

select version from earnest.save_template('start',
    'Welcome! Earn coins with /tasks, /box and /invite, and /withdraw from 100.') \gset

commit;
