begin;
set local search_path = earnest, tests, public;
select * from no_plan();

do $$ begin
    perform set_clock('2026-05-01 12:00Z'), create_currency('pts', 0);
    perform upsert_user('ann', telegram_id => 1), upsert_user('bob');
    perform create_task(t, 'pts', 10, 'unlimited', verified_by => 'postback', secret => repeat('s', 16))
    from unnest('{wall, other}'::text[]) t;
    perform create_task('ad', 'pts', 2, 'daily', verified_by => 'postback', secret => repeat('s', 16),
        max_per_window => 2, cooldown => '1 minute');
    perform create_task('slow', 'pts', 7, verified_by => 'postback', secret => repeat('s', 16), pending_for => '1 day');
    perform create_task('code', 'pts', 1, verified_by => 'code', secret => repeat('s', 16));
end $$;

-- The outcome, with "again" for a replay, or the name of the refusal.
create function pg_temp.post(p_task text, p_arguments text, p_secret text default repeat('s', 16))
returns text language plpgsql as $$
declare
    v_answer earnest.postback;
begin
    execute format('select * from record_postback($1, $2, %s)', p_arguments) into v_answer
    using p_task, sha256(convert_to(p_secret, 'UTF8'));
    return v_answer.outcome || case when v_answer.replayed then ' again' else '' end;
exception when sqlstate 'EA000' then
    return split_part(sqlerrm, ':', 1);
end;
$$;

select is(pg_temp.post(task, $$'ann', event_id => 'e'$$, secret), 'wrong_postback_secret', story)
from (values
    ('wall', repeat('S', 16), 'a wrong secret is refused'), ('wall', null, 'so is none'),
    ('code', repeat('s', 16), 'and a task of another kind'), ('none', repeat('s', 16), 'and an unknown one, alike')
) t (task, secret, story);

select is(pg_temp.post('wall', arguments), outcome, story)
from (values
    ($$'ann', event_id => 'a', status => 'pending'$$, 'ignored', 'a pending event is ignored'),
    ($$'ann', event_id => 'a', amount => 11$$, 'invalid_argument', 'more than the task''s amount is refused'),
    ($$'ann', event_id => 'a', amount => 0.5$$, 'amount_too_precise', 'an amount is never rounded'),
    ($$'ann', event_id => 'a', amount => -4$$, 'invalid_amount', 'nor negative'),
    ($$'ann', event_id => 'a', status => 'maybe'$$, 'invalid_argument', 'an unknown status is refused'),
    ($$'ann', event_id => 'a', status => ''$$, 'invalid_argument', 'so is a blank one'),
    ($$'ann', event_id => ''$$, 'invalid_name', 'and a blank event'),
    ($$event_id => 'a'$$, 'missing_argument', 'and no user'),
    ($$'ann', 1, event_id => 'a'$$, 'conflicting_arguments', 'and two'),
    ($$'eve', event_id => 'a'$$, 'unknown_user', 'no user is created'),
    ($$telegram_id => 2, event_id => 'a'$$, 'unknown_user', 'nor by a Telegram id'),
    ($$'ann', event_id => 'a', amount => 4, status => 'Approved'$$, 'paid', 'none of that has used up the event'),
    ($$'ann', event_id => 'a', amount => 4$$, 'paid again', 'a duplicate is replayed'),
    ($$'bob', event_id => 'a', amount => 9$$, 'paid again', 'whomever it names'),
    ($$'ann', event_id => 'b'$$, 'paid', 'another event pays the task''s amount'),
    ($$event_id => 'b', amount => -10, status => 'rejected'$$, 'reversed', 'a reversal needs only the event'),
    ($$event_id => 'b', status => '0'$$, 'reversed again', 'and is replayed too'),
    ($$'ann', event_id => 'b'$$, 'paid again', 'the event does not pay anew'),
    ($$'ann', event_id => 'c', status => 'chargeback'$$, 'reversed', 'a reversal may come first'),
    ($$'ann', event_id => 'c'$$, 'reversed again', 'and its event then pays nothing'),
    ($$'ann', status => 'reversed'$$, 'missing_argument', 'a reversal must name its event')
) t (arguments, outcome, story);
select is((balance('ann', 'pts'), balance('bob', 'pts')), (4.0, 0.0), 'one event stands');
select is(pg_temp.post('other', $$'bob', event_id => 'a'$$), 'paid', 'each task has its own events');
do $do$ begin
    perform spend('bob', 'pts', 10, 'spent'), pg_temp.post('other', $$event_id => 'a', status => '0'$$);
end $do$;
select is(balance('bob', 'pts'), -10.0, 'a reversal of what was spent leaves a debt');
do $do$ begin
    perform pg_temp.post('slow', $$'ann', event_id => 'a'$$), pg_temp.post('slow', $$event_id => 'a', status => '0'$$);
end $do$;
select is(was_pending, true, 'and one of what is pending voids it') from clawbacks where amount = 7;

select is(pg_temp.post('ad', 'telegram_id => 1'), 'no_attempt', 'with no event, a postback needs an attempt');
create temp table first_view as select format('attempt => %L', id) as named from start_task('ann', 'ad');
select throws_like($$ select claim_task('ann', 'ad', 'k') $$, 'task_not_claimable: %', 'which no claim completes');
select is(pg_temp.post('wall', named), 'unknown_attempt', 'nor another task''s postback') from first_view;
select is(pg_temp.post('ad', 'telegram_id => 1'), 'paid', 'its own does');
select is(pg_temp.post('ad', 'telegram_id => 1'), 'no_attempt', 'once');
select throws_like($$ select start_task('ann', 'ad') $$, 'already_claimed: %', 'the cooldown holds the next back');
do $$ begin perform bot_wait('1 minute'); end $$;
create temp table second_view as select format('attempt => %L', id) as named from start_task('ann', 'ad');
select is(pg_temp.post('ad', named), 'paid again', 'a late duplicate completes no later attempt') from first_view;
do $$ begin perform bot_wait('1 hour'); end $$;
select is(pg_temp.post('ad', named), 'no_attempt', 'an attempt that has expired pays nothing') from second_view;
select is(pg_temp.post('ad', named || $$, status => '0'$$), 'reversed', 'an attempt is reversed') from first_view;
select is(balance('ann', 'pts'), 4.0, 'by its id');

do $$ begin perform suspend_user('ann'); end $$;
select is(pg_temp.post('wall', $$'ann', event_id => 'd'$$), 'suspended', 'a suspended user is not paid');
do $$ begin perform unsuspend_user('ann'), pause_task('wall'); end $$;
select is(pg_temp.post('wall', $$'ann', event_id => 'd'$$), 'suspended again', 'and that is final');
select is(pg_temp.post('wall', $$'ann', event_id => 'e'$$), 'paused', 'a paused task pays nothing');
select is(pg_temp.post('wall', $$event_id => 'a', status => '0'$$), 'reversed', 'but takes reversals');
select is(balance('ann', 'pts'), 0.0, 'of what it paid');
select bag_eq($$ select outcome || case when reversed_at is null then '' else '!' end from postbacks where task = 'wall'
    $$, '{paid!, paid!, reversed!, suspended, paused}'::text[], 'each event is on record');

do $$ begin perform update_task('other', secret => repeat('t', 16)); end $$;
select is(pg_temp.post('other', $$'ann', event_id => 'f'$$), 'wrong_postback_secret', 'a new secret ends the old');
select is(pg_temp.post('other', $$'ann', event_id => 'f'$$, repeat('t', 16)), 'paid', 'and works at once');
do $$ begin perform erase_user('ann'); end $$;
select is(pg_temp.post('other', $$'ann', event_id => 'f', status => '0'$$, repeat('t', 16)), 'reversed',
    'an erased user''s event can be reversed');
select is_empty('select * from reconcile()', 'the books agree');

select * from finish();
rollback;
