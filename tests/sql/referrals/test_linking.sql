begin;
set local search_path = earnest, tests, public;
select * from no_plan();
do $$ begin
    perform set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), create_task('work', 'PTS', 1000, 'unlimited');
    perform create_task('slow', 'PTS', 1000, pending_for => '1 hour');
    perform set_referral_policy('PTS', 100, 7, commission_percents => '{10, 5}');
end $$;

-- Makes the referrer r#, the app's user a# and the bot's t#, who has the Telegram id #. After each of the calls the
-- worker runs. Returns a#'s referral, and what referrals have left to r#, a# and t#.
create temp sequence cases;
create function pg_temp.outcome(p_calls text) returns text language plpgsql as $$
declare
    v_n text := nextval('cases');
    v_call text;
begin
    perform upsert_user('r' || v_n), upsert_user('a' || v_n), upsert_user('t' || v_n, telegram_id => v_n::bigint);
    foreach v_call in array regexp_split_to_array(p_calls, ';\s*') loop
        v_call := regexp_replace(v_call, '\mlink\M', $c$move_telegram_id('a#', #)$c$);
        v_call := regexp_replace(v_call, '(\w) refers (\w)', $c$refer_in_turn('\1#', '\2#')$c$);
        v_call := regexp_replace(v_call, '(\w) earns', $c$earn('\1#', 'work')$c$);
        execute 'select ' || replace(v_call, '#', v_n);
        perform settle_rewards('1 second');
    end loop;
    return case verdict(format('get_referral(%L)', 'a' || v_n))
        when 'ok' then (get_referral('a' || v_n)).status else 'none'
    end || ' ' || (
        select string_agg(coalesce((
            select sum(w.amount) from referral_rewards w where w.user_ref = u || v_n and w.status = 'paid'
        ), 0)::text, ' ' order by n)
        from unnest('{r, a, t}'::text[]) with ordinality x (u, n)
    );
end $$;

select is(pg_temp.outcome(calls), outcome, story)
from (values
    ('linking after the code holds nothing', 'active 100 7 0', 'r refers a; link; a earns'),
    ('nor does it if the referee takes their time', 'active 100 7 0',
        $$r refers a; link; settle_rewards('30 days'); a earns$$),
    ('a code may follow linking', 'active 100 7 0', 'link; r refers a; a earns'),
    ('an account that is past new_for is not new', 'held 0 0 0',
        $$upsert_user('t#', joined_at => '2020-01-01Z'); r refers a; link; a earns$$),

    ('a pending referral goes with the account', 'active 200 7 0', 'r refers t; link; a earns; a earns'),
    ('and what the new user has earned meets its condition', 'active 100 7 0', 'r refers t; a earns; link'),
    ('as does a reward of the old user''s that was pending', 'active 100 7 0',
        $$r refers t; earn('t#', 'slow'); link; settle_rewards('1 hour')$$),
    ('an active one goes on paying commissions, and no second bonus', 'active 200 0 7',
        'r refers t; t earns; link; a earns'),
    ('also on a reward of the old user''s that was pending', 'active 200 0 7',
        $$r refers t; t earns; earn('t#', 'slow'); link; settle_rewards('1 hour')$$),
    ('rejecting it reaches the old user''s bonus', 'rejected 0 0 0',
        $$r refers t; t earns; link; a earns; reject_referral((get_referral('a#')).id)$$),
    ('a held one brings the commissions that waited', 'active 200 7 0',
        $$r refers t; suspend_user('r#'); t earns; t earns; link; unsuspend_user('r#');
        approve_referral((get_referral('a#')).id)$$),
    ('it does not go to an old user', 'none 0 0 0',
        $$upsert_user('a#', joined_at => '2020-01-01Z'); r refers t; link; a earns$$),
    ('nor if it was rejected', 'none 0 0 0', $$r refers t; reject_referral((get_referral('t#')).id); link$$),
    ('nor into a cycle', 'none 0 0 0', 'a refers r; r refers t; link'),
    ('nor to its own referrer', 'none 0 0 0', 'a refers t; link; t earns'),

    ('two referrals of one person are held', 'held 0 0 0', 'r refers t; r refers a; link; a earns; t earns'),
    ('and approving both pays one bonus for joining', 'active 300 7 0',
        $$r refers t; r refers a; link; a earns; t earns; approve_referral((get_referral('a#')).id);
        approve_referral((get_referral('t#')).id)$$),
    ('if both have paid, the later is rejected and the first earns on', 'rejected 200 0 7',
        'r refers t; r refers a; t earns; a earns; link; a earns'),
    ('whichever was first', 'active 100 7 0', 'r refers a; r refers t; t earns; a earns; link'),
    ('and also if the account was given up and not moved', 'rejected 100 0 7',
        $$r refers t; t earns; upsert_user('t#', telegram_id => 1000#); r refers a; a earns;
        upsert_user('a#', telegram_id => #)$$),

    ('a referral of oneself is rejected once that shows', 'rejected 0 0 0',
        't refers a; a earns; a earns; link; a earns'),
    ('the other way round too', 'none 0 0 0', 'a refers t; t earns; link; t earns'),
    ('if approved, it earns no commission', 'active 0 7 100',
        $$t refers a; link; a earns; approve_referral((get_referral('a#')).id); a earns$$),
    ('nor does a second level', 'active 207 7 100', 't refers r; r earns; r refers a; a earns; link; a earns')
) t (story, outcome, calls);

do $$ begin
    perform upsert_user('ann'), upsert_user('bob'), upsert_user('cy');
    perform bot_ask(5000, '/start ' || referral_code('bob')), move_telegram_id('ann', 5000);
end $$;
select is((get_referral('ann')).referrer, 'bob', 'a referral by /start reaches the app''s user');
select is(verdict($$attach_referral('telegram:5000', referral_code('cy'))$$), 'user_not_new',
    'the user that it left gets no other');
do $$ begin perform upsert_user('dee', telegram_id => 5001), move_telegram_id('cy', 5001); end $$;
select is(verdict($$attach_referral('cy', referral_code('dee'))$$), 'circular_referral',
    'nobody enters their own code');
select is_empty('select * from reconcile()', 'all of this reconciles');

select * from finish();
rollback;
