begin;
set local search_path = earnest, public;
select plan(15);

do $$ begin
    perform tests.set_clock('2026-06-01T12:00Z'), create_currency('PTS', 0);
    perform upsert_user(u) from unnest('{ann, bob, cy, dee, eve, fay}'::text[]) u;
    perform create_task('ad', 'PTS', 1, 'daily', max_per_window => 2, streak_bonuses => '[{"days": 2, "amount": 100}]');
    perform create_task('finale', 'PTS', 500, requires => '{ad}');
    perform create_task('slow', 'PTS', 10, pending_for => '7 days'), create_task('quick', 'PTS', 1000);
    perform create_task('wall', 'PTS', 10, 'unlimited', verified_by => 'postback', secret => '0123456789abcdef');
    perform create_task('far', 'PTS', 5, arrival_kind => 'steps', min_total => 10);
    perform set_referral_policy('PTS', task => 'slow', commission_percents => '{10}');
    perform attach_referral('eve', referral_code('fay'));
end $$;

create temporary table first_day as select u, tests.earn(u, 'ad') as id from unnest('{ann, bob, cy}'::text[]) u;
do $$ begin perform tests.earn('cy', 'ad'), claw_back(id) from first_day where u = 'bob'; end $$;
select is(tests.claim('bob', 'finale'), 'task_locked', 'a completion that was taken back unlocks nothing');

do $$ begin
    perform tests.earn('eve', 'slow'), tests.set_clock('2026-06-02T12:00Z');
    perform tests.earn(u, 'ad') from first_day;
end $$;
select is(tests.points_of('ann', 'bob', 'cy'), '{102,1,103}', 'a streak that lacks a day earns no bonus');
select is(tests.verdict($$claim_task('bob', 'finale', 'k')$$), 'ok', 'a later completion unlocks the task');

do $$ begin perform claw_back(id) from first_day; end $$;
select is(balance('ann', 'PTS'), 1.0, 'a bonus goes with any day that it counts');
select is(balance('cy', 'PTS'), 102.0, 'but not while that day has another reward');

do $$ begin perform tests.earn('eve', 'quick'), tests.settle_rewards('1 day'); end $$;
select is(balance('fay', 'PTS'), 0.0, 'no commission is paid while the qualifying reward is pending');
do $$ begin perform tests.settle_rewards('7 days'); end $$;
select is(balance('fay', 'PTS'), 100.0, 'and none is lost');
select is_empty('select * from earnest_private.follow_ups', 'nothing is left waiting');

create function pg_temp.postback(more text) returns text language sql as $$
    select format('record_postback(%L, sha256(%L), attempt => %L, %s)', 'wall', '0123456789abcdef', id, more)
    from task_attempts where task = 'wall';
$$;
do $$ begin
    perform start_task('dee', 'wall');
    execute 'select ' || pg_temp.postback($a$event_id => '1'$a$);
end $$;
select is(tests.verdict(pg_temp.postback($$status => 'chargeback'$$)), 'missing_argument',
    'a reversal that lacks its payment''s event_id is refused, and not reported as done');
select is(tests.verdict(pg_temp.postback($$status => 'chargeback', event_id => '1'$$)), 'ok', 'with it, it is taken');

do $$ begin
    perform record_arrivals('[{"user": "dee", "kind": "steps", "occurred_at": "2026-06-10T08:00Z", "value": 12}]');
end $$;
select is((task_progress('dee', 'far')).total, 12.0, 'a one-time task on arrivals shows its total');
do $$ begin perform tests.drain('arrivals'); end $$;
select is((state, total)::text, '(completed,)', 'until it has paid') from task_progress('dee', 'far');

do $$ begin
    perform upsert_user('gus'), create_task('run', 'PTS', 1, 'daily',
        streak_bonuses => '[{"days": 1, "amount": 10}, {"days": 2, "amount": 20}]');
end $$;
create temporary table first_run as select tests.earn('gus', 'run') as id;
do $$ begin perform tests.settle_rewards('24 hours'), tests.earn('gus', 'run'); end $$;
select is(balance('gus', 'PTS'), 32.0, 'two milestones may count one day');
do $$ begin perform claw_back(id) from first_run; end $$;
select is(balance('gus', 'PTS'), 1.0, 'and both go with it');
select is_empty('select * from reconcile()', 'the books agree');

select * from finish();
rollback;
