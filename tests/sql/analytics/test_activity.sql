begin;
set local search_path = earnest, public;
set local datestyle = 'ISO';
select * from no_plan();
select tests.set_clock('2026-06-01T20:00Z');
select create_currency('PTS', 0), set_referral_policy('PTS', referrer_amount => 5, activates_on => 'back_end');
select create_task('slow', 'PTS', 10, pending_for => '30 days'),
    create_task('photo', 'PTS', 20, verified_by => 'review'),
    create_task('quiz', 'PTS', 1, verified_by => 'code', secret => 'word');
select upsert_user(u) from unnest('{ann, bob, cy, dee, idle}'::text[]) u;
select upsert_user('old', joined_at => '2026-05-30T00:00Z');

create function pg_temp.users() returns text[] language sql as $$
    select array(select concat_ws(' ', date, active_users, new_users) from daily_users order by date);
$$;

select grant_reward('ann', 'PTS', 5, 'g'), spend('ann', 'PTS', 1, 's'), transfer('ann', 'idle', 'PTS', 1, 't');
select record_opening_balance('old', 'PTS', 5, 'o'), tests.earn('bob', 'slow'), tests.roll_up();
select is(pg_temp.users(), '{2026-05-30 0 1, 2026-06-01 2 5}',
    'a user is active once a day, also if the reward is pending, and not by a gift or an opening balance');

select tests.walk('ann', '2026-06-01T20:10Z', 1), tests.walk('cy', '2026-06-01T20:10Z', 1);
select tests.walk('dee', '2026-06-01T20:10Z', 1, '2026-01-01T00:00Z'), tests.roll_up();
select is(pg_temp.users(), '{2026-05-30 0 1, 2026-06-01 3 5}', 'a fresh sample counts, and an old one does not');
select is((select array_agg(active_users) from users_by_day('2026-05-30')), '{0, 0, 3}', 'users_by_day has every day');

select configure(reporting_zone => 'Asia/Tokyo'), tests.roll_up();
select is(pg_temp.users(), '{2026-05-30 0 1, 2026-06-02 3 5}', 'a new zone moves activity, and counts none twice');
select tests.set_clock('2026-07-02T12:00Z'), tests.drain('arrival-reaction-cleanup'), tests.drain('pending-postings');
select configure(reporting_zone => 'UTC'), tests.roll_up();
select is(pg_temp.users(), '{2026-05-30 0 1, 2026-06-01 3 5}',
    'also once the reactions are gone; and a reward that is posted later makes nobody active then');

select tests.prove(u, 'photo', 'here') from unnest('{ann, bob, cy}'::text[]) u;
select start_task('dee', 'quiz');
select attach_referral(u, referral_code('ann')) from unnest('{n1, n2, n3, n4}'::text[]) u, upsert_user(u);
select tests.set_clock('2026-07-02T12:05Z'), tests.roll_up();
select is((select array_agg(concat_ws(' ', task, started, submitted, completed, failed, expired, cost))
    from task_funnel('2026-07-02')), '{photo 3 3 0 0 0 0, quiz 1 0 0 0 0 0, slow 0 0 0 0 0 10}',
    'attempts count as they stand, and cost when it is posted');
select is(referral_funnel('2026-07-02')::text, '(4,0,0,0,0)', 'referrals begin as referred');

select tests.set_clock('2026-07-12T12:00Z'), tests.drain('task-attempts');
select case user_ref when 'cy' then reject_proof(id) else approve_proof(id) end from task_attempts where task = 'photo';
select claw_back(transaction_id) from task_attempts where task = 'photo' and user_ref = 'bob';
select suspend_user('n2'), activate_referral('n1'), activate_referral('n2'), reject_referral((get_referral('n3')).id);
select tests.roll_up();
select is((select array_agg(concat_ws(' ', date, task, started, submitted, completed, failed, expired, cost)
    order by date, task) from daily_tasks where task <> 'slow'),
    '{2026-07-02 photo 3 3 2 1 0 0, 2026-07-02 quiz 1 0 0 0 1 0, 2026-07-12 photo 0 0 0 0 0 20}',
    'a late outcome counts for the day the attempt began, and cost is less clawbacks');
select is(referral_funnel('2026-07-02', '2026-07-02')::text, '(4,2,1,1,1)', 'and for the day of the referral');
select is(referral_funnel('2026-07-03')::text, '(0,0,0,0,0)', 'a span without referrals has zeros');

create temp table before as select tests.all_rollups() as rows;
select rerun_rollups('2026-05-01')::text;
select is(tests.all_rollups(), (table before), 'a rerun gives the same activity');

select upsert_user('west', 'America/Denver');
select tests.walk('west', '2026-07-12T23:00Z', 1), tests.walk('west', '2026-07-13T01:00Z', 1);
select tests.set_clock('2026-07-20T12:00Z'), tests.drain('activity-rollup');
select is((select active_users::integer from daily_users where date = '2026-07-13'), 1,
    'a later sample of a user''s day is counted, though the job has not run for a week');
select is_empty('select * from reconcile()', 'and raises no alarm');

select * from finish();
rollback;
