begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select create_currency('PTS', 2), create_currency('GEM', 0);
select create_task('big', 'PTS', 100, 'daily'), create_task('odd', 'PTS', 0.39), create_task('gem', 'GEM', 100),
    create_task('slow', 'PTS', 100, pending_for => '1 hour'),
    create_task('run', 'PTS', 100, 'daily', streak_bonuses => '[{"days": 2, "amount": 1000}]');
select set_referral_policy('PTS', activates_on => 'joining', commission_percents => '{10, 5, 2.5}');
select tests.refer_in_turn('top', 'ada', 'bob', 'cy', 'dee')::text, tests.settle_rewards();

create function pg_temp.upline() returns numeric[] language sql as $$
    select tests.points_of('cy', 'bob', 'ada', 'top');
$$;

-- What cy, bob, ada and top hold after these statements and the worker. All of it is undone.
create function pg_temp.after(statements text) returns text language plpgsql as $$
declare
    v_answer text;
begin
    execute statements;
    perform tests.settle_rewards();
    v_answer := concat_ws(' ', variadic array(select trim_scale(p) from unnest(pg_temp.upline()) p))
        || coalesce((select string_agg(' ' || problem, '') from earnest.reconcile()), '');
    raise sqlstate 'UNDO0';
exception when sqlstate 'UNDO0' then
    return v_answer;
end;
$$;

select is(pg_temp.after('select ' || statements), expected, what)
from (values
    ('three levels get their share, and nothing on one another''s', '10 5 2.5 0', $$ tests.earn('dee', 'big') $$),
    ('each share is rounded down', '0.03 0.01 0 0', $$ tests.earn('dee', 'odd') $$),
    ('a level may be skipped', '0 5 0 0',
        $$ set_referral_policy(commission_percents => '{0, 5}'), tests.earn('dee', 'big') $$),
    ('a streak bonus bears one', '120 60 30 0',
        $$ tests.earn('dee', 'run'), tests.settle_rewards('24 hours'), tests.earn('dee', 'run') $$),
    ('a prize bears one', '4 2 1 0',
        $$ create_box('box', 'PTS', '[{"amount": 40, "weight": 1}]', '1 day'), open_box('dee', 'box', 'k') $$),
    ('grants and other currencies bear none', '0 0 0 0',
        $$ grant_reward('dee', 'PTS', 100, 'k'), tests.earn('dee', 'gem') $$),
    ('nor do the bonuses of a referral', '0 0 0 0',
        $$ set_referral_policy('PTS', 100, 100), tests.refer_in_turn('dee', 'eve') $$),
    ('nor the reward that met the condition, though the next does', '0.01 0 0 0',
        $$ set_referral_policy(activates_on => 'task'), tests.refer_in_turn('dee', 'eve'), tests.earn('eve', 'big'),
            tests.earn('eve', 'odd') $$),
    ('nor what was earned before the back end''s word', '0 0 0 0',
        $$ set_referral_policy(activates_on => 'back_end'), tests.refer_in_turn('dee', 'eve'), tests.earn('eve', 'big'),
            activate_referral('eve') $$),
    ('commission_for ends them, by the time of the reward', '10 5 2.5 0',
        $$ set_referral_policy(commission_for => '1 hour'), tests.earn('dee', 'big'),
            tests.set_clock('2026-06-10T13:00Z'), tests.earn('dee', 'odd') $$),
    ('a pending reward bears none yet', '0 0 0 0', $$ tests.earn('dee', 'slow'), tests.settle_rewards('59 minutes') $$),
    ('and does once it is posted', '10 5 2.5 0', $$ tests.earn('dee', 'slow'), tests.settle_rewards('1 hour') $$),
    ('it waits out the earner''s suspension', '10 5 2.5 0',
        $$ tests.earn('dee', 'slow'), suspend_user('dee'), tests.settle_rewards('2 hours'), unsuspend_user('dee'),
            tests.settle_rewards('1 minute') $$),
    ('a suspended referrer is passed over', '10 0 2.5 0', $$ suspend_user('bob'), tests.earn('dee', 'big') $$),
    ('so is an erased one, who gets nothing by returning', '10 0 2.5 0',
        $$ erase_user('bob'), upsert_user('bob'), tests.earn('dee', 'big') $$),
    ('an earner who returns has no referrer', '0 0 0 0',
        $$ erase_user('dee'), upsert_user('dee'), tests.earn('dee', 'big') $$),
    ('a budget pays those that fit', '10 0 2.5 0', $$ set_referral_policy(budget => 13), tests.earn('dee', 'big') $$),
    ('nothing climbs past a rejected referral', '10 0 0 0',
        $$ reject_referral((get_referral('cy')).id), tests.earn('dee', 'big') $$),
    ('nor past a held one', '0 0 0 0',
        $$ set_referral_policy(max_per_hour => 1), tests.refer_in_turn('cy', 'eve', 'fay'),
            tests.earn('fay', 'big') $$),

    ('a clawback takes all three levels', '0.03 0.01 0 0',
        $$ tests.earn('dee', 'big'), tests.earn('dee', 'odd'), tests.settle_rewards();
            select claw_back(id) from transactions where reason = 'big' $$),
    ('one before the worker leaves none to pay', '0 0 0 0', $$ claw_back(tests.earn('dee', 'big')) $$),
    ('it voids commissions that are pending', '0 0 0 0',
        $$ set_referral_policy(pending_for => '1 day'), tests.earn('dee', 'big'), tests.settle_rewards();
            select claw_back(id) from transactions where reason = 'big'; select tests.settle_rewards('2 days') $$),
    ('it follows a referrer who was erased and has returned', '-10 0 0 0',
        $$ tests.earn('dee', 'big'), tests.settle_rewards(), spend('cy', 'PTS', 10, 'k'), erase_user('cy'),
            upsert_user('cy');
            select claw_back(id) from transactions where reason = 'big' $$),
    ('one commission can be taken back alone', '10 0 2.5 0',
        $$ tests.earn('dee', 'big'), tests.settle_rewards();
            select claw_back(transaction_id) from referral_rewards where level = 2 $$),
    ('a rejection takes what passed through it, and leaves what was below', '110 0 0 0',
        $$ tests.earn('dee', 'big'), tests.earn('cy', 'big'), tests.settle_rewards(),
            reject_referral((get_referral('cy')).id) $$),
    ('a rejection takes both bonuses, into debt if need be', '-30 0 0 0',
        $$ set_referral_policy('PTS', 30, 7), tests.refer_in_turn('cy', 'eve'), tests.settle_rewards(),
            transfer('cy', 'eve', 'PTS', 30, 'k'); select reject_referral((get_referral('eve')).id) $$),
    ('nothing is taken twice', '0 0 0 0',
        $$ tests.earn('dee', 'big'), tests.settle_rewards(), reject_referral((get_referral('bob')).id),
            reject_referral((get_referral('dee')).id);
            select claw_back(id) from transactions where reason = 'big' $$),
    ('a pending commission of someone erased while suspended is taken back', '0 5 2.5 0',
        $$ set_referral_policy(pending_for => '1 day'), tests.earn('dee', 'big'), tests.settle_rewards(),
            suspend_user('cy'), erase_user('cy'), upsert_user('cy'), tests.settle_rewards('2 days') $$)
) c (what, expected, statements);

-- The summary
select set_referral_policy('PTS', 30, 7), tests.refer_in_turn('cy', 'eve')::text, tests.earn('dee', 'big')::text,
    tests.refer_in_turn('dee', 'fay')::text, tests.settle_rewards(), tests.refer_in_turn('cy', 'gus')::text;
select is((s.invited, s.active, s.earned), (3::bigint, 2::bigint, 40.00), 'a summary adds bonuses and commissions')
from referral_summary('cy') s;
select is((referral_summary('eve')).earned, 0.0, 'but not the user''s own bonus for joining');
select reject_referral((get_referral('eve')).id), tests.settle_rewards(), reject_referral((get_referral('gus')).id);
select is((referral_summary('cy')).earned, 10.0, 'nor what was taken back');

create function pg_temp.rewards_read() returns bigint language sql as $$
    select seq_tup_read + idx_tup_fetch from pg_stat_xact_user_tables
    where relid = 'earnest_private.referral_rewards'::regclass;
$$;
select pg_temp.rewards_read() as before into temporary reads;
select referral_summary('cy')::text;
select is(pg_temp.rewards_read(), before, 'it reads no commission, so it does not slow as they add up') from reads;

-- Notices
select upsert_user('cy', telegram_id => 7), tests.bot_ask(7, '/start')::text;
select tests.earn('dee', 'odd')::text, tests.settle_rewards(), reject_referral((get_referral('dee')).id);
select is(tests.bot_texts(), '{}', 'commissions come and go without a notice each');
select tests.refer_in_turn('cy', 'hal')::text, tests.settle_rewards();
select reject_referral((get_referral('hal')).id);
select is(cardinality(tests.bot_texts()), 2, 'a bonus comes and goes with one');

select * from finish();
rollback;
