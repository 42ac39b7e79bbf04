begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), tests.subscribe('app');
select upsert_user(u)::text from unnest('{ada, bob, cy}'::text[]) u;
create temporary table staff as select name, tests.enroll(name, 'reviewer') as token
from unnest('{one, two}'::text[]) name;

create function pg_temp.be(who text) returns void language plpgsql as $$
begin
    perform tests.act_as((select token from staff where name = who));
end;
$$;
-- "one" asks, and "two" is then acting.
create function pg_temp.ask(user_ref text, amount numeric, key text, clawback boolean = false) returns uuid
language plpgsql as $$
declare
    v_id uuid;
begin
    perform pg_temp.be('one');
    v_id := (request_correction(user_ref, 'PTS', amount, key, key, clawback)).id;
    perform pg_temp.be('two');
    return v_id;
end;
$$;
create function pg_temp.id(key text) returns uuid language sql as $$ select id from corrections where reason = key $$;
create function pg_temp.trying(verb text, key text, version integer = 1) returns text language sql as $$
    select tests.verdict(format('%s_correction(%L, %L)', verb, pg_temp.id(key), version));
$$;

select is(tests.verdict('request_correction(' || arguments || ')'), error, 'refused: ' || arguments)
from (values
    ($$'x', 'PTS', 1, 'r', 'k'$$, 'unknown_user'), ($$'ada', 'X', 1, 'r', 'k'$$, 'unknown_currency'),
    ($$'ada', 'PTS', 1, null, 'k'$$, 'missing_argument'), ($$'ada', 'PTS', 1, ' ', 'k'$$, 'invalid_argument'),
    ($$'ada', 'PTS', 1, repeat('r', 1001), 'k'$$, 'limit_exceeded'),
    ($$'ada', 'PTS', 1, 'r', null$$, 'missing_argument')
) c (arguments, error);
select is(tests.verdict(format($$request_correction('ada', 'PTS', %L, 'r', 'k')$$, amount)),
    tests.verdict(format($$grant_reward('ada', 'PTS', abs(%L::numeric), 'k')$$, amount)),
    'an amount is refused as a grant''s is: ' || coalesce(amount, 'null'))
from unnest('{0, -0.5, NaN, -Infinity, 1e100, null}'::text[]) amount;

select pg_temp.ask('ada', 50, 'lost')::text;
select is(balance('ada', 'PTS'), 0::numeric, 'asking moves nothing');
select results_eq($$ select id, replayed from request_correction('ada', 'PTS', 50.0, 'lost', 'lost') $$,
    $$ values (pg_temp.id('lost'), true) $$, 'a key is replayed');
select is(tests.verdict('request_correction(' || a || ', ''lost'')'), 'idempotency_mismatch', 'but not with ' || a)
from unnest(array[$$'bob', 'PTS', 50, 'lost'$$, $$'ada', 'PTS', -50, 'lost'$$, $$'ada', 'PTS', 50, 'other'$$]) a;

-- The second person
select pg_temp.be('one');
select is(pg_temp.trying('approve', 'lost'), 'own_correction',
    'whoever asked cannot approve, though another repeated it');
select is(pg_temp.trying('reject', 'lost'), 'ok', 'but may reject');
select set_config('earnest.operator', 'two', true);
select is(pg_temp.trying('approve', 'lost'), 'own_correction', 'the name in a setting makes no second person');
select set_config('earnest.sign_in', repeat('0', 64), true);
select is(pg_temp.trying('approve', 'lost'), 'unauthorized', 'nor does a token that was made up');
select tests.act_as(create_api_key('shop', '{admin}'));
select is(array[pg_temp.trying('approve', 'lost'), pg_temp.trying('reject', 'lost'),
    tests.verdict($$request_correction('ada', 'PTS', 1, 'r', 'k')$$)], array_fill('operator_required'::text, '{3}'),
    'an API key is no person');
select tests.act_as(null);
select disable_operator('one')::text;
update staff set token = tests.enroll('one') where name = 'one';
select pg_temp.be('one');
select is(pg_temp.trying('approve', 'lost'), 'own_correction', 'an operator who enrolls again is the same person');

-- The review
select pg_temp.be('two');
select is(array[pg_temp.trying('approve', 'lost', null), pg_temp.trying('approve', 'lost', 2),
    pg_temp.trying('reject', 'lost', 0)], '{missing_argument, stale_version, stale_version}', 'a review has a version');
select is(tests.verdict('approve_correction(gen_random_uuid(), 1)'), 'unknown_correction', 'and a correction');
select results_eq(
    $$ select status, version, requested_by, reviewed_by, review_note
    from approve_correction(pg_temp.id('lost'), 1, 'seen') $$,
    $$ values ('approved', 2, 'operator one', 'operator two', 'seen') $$, 'a second person approves');
select is(balance('ada', 'PTS'), 50::numeric, 'which posts');
select is((get_transaction(transaction_id)).kind, 'correction', 'a transaction that it links to') from corrections;
select is(array[pg_temp.trying('approve', 'lost'), pg_temp.trying('reject', 'lost'), pg_temp.trying('approve',
    'lost', 2)],
    '{stale_version, stale_version, not_in_review}', 'once');
select matches(tests.verdict(format(call, transaction_id)), '^not_', 'nobody undoes it alone: ' || call)
from corrections, unnest(array[$$reverse_transaction(%L, 'k')$$, $$refund(%L, 1, 'k')$$, 'claw_back(%L)']) call;
select reject_correction(pg_temp.ask('ada', 9, 'doubtful'), 1)::text;
select is(pg_temp.trying('approve', 'doubtful', 2), 'not_in_review', 'a rejection is for good');

-- Taking away
select pg_temp.ask('ada', -60, 'too much')::text;
select is(pg_temp.trying('approve', 'too much'), 'insufficient_funds', 'a correction does not overdraw');
select suspend_user('ada')::text, approve_correction(pg_temp.ask('ada', -60, 'fraud', clawback => true), 1)::text;
select is(balance('ada', 'PTS'), -10::numeric, 'but for a clawback, which a suspension does not stop');
select approve_correction(pg_temp.ask('ada', 4, 'forgiven'), 1)::text;
select is(balance('ada', 'PTS'), -6::numeric, 'and it can repay a debt');
select pg_temp.ask('cy', 1, 'gone')::text, erase_user('cy');
select is(array[pg_temp.trying('approve', 'gone'), pg_temp.trying('reject', 'gone')], '{not_in_review, ok}',
    'one for an erased user can only be rejected');

select pg_temp.ask('bob', 1, 'last')::text;
select is(array(select reason from list_corrections()), '{too much, gone, last}', 'the queue is oldest first');
select is(array(select reason from list_corrections(cursor => pg_temp.id('too much'), page_size => 1)), '{gone}',
    'in pages');
select is(array(select reason from list_corrections('rejected')), '{doubtful}', 'by status');
select is(tests.verdict('list_corrections(cursor => gen_random_uuid())'), 'invalid_cursor', 'from a cursor of its own');
select bag_eq(
    $$ select payload ->> 'type', count(*)::integer from earnest_private.outbox_messages
    where payload ->> 'type' like 'correction.%' group by 1 $$,
    $$ values ('correction.requested', 6), ('correction.approved', 3), ('correction.rejected', 1) $$,
    'each step is an event, but for that of the erased user');

select is_empty('select * from reconcile()', 'all of this reconciles');
select is(tests.reconcile_damaged(damage), '{wrong_correction}', 'and not after: ' || damage)
from unnest(array[
    $$update wallet_corrections set amount = -amount where reason = 'lost'$$,
    $$delete from wallet_corrections where reason = 'lost'$$
]) damage;

-- Referrals have versions too.
select set_referral_policy('PTS', 5, activates_on => 'joining', min_time => '1 hour')::text;
select tests.refer_in_turn('dee', 'eve')::text, tests.settle_rewards();
create temporary table seen as select * from list_held_referrals();
select is(tests.verdict(format('%s_referral(%L, version => %s)', verb, id, version - 1)), 'stale_version',
    'a referral that has moved on: no ' || verb) from seen, unnest('{approve, reject}'::text[]) verb;
select is((approve_referral(id, version => version)).status, 'active', 'the version in its queue is current') from seen;
select is(tests.verdict(format('reject_referral(%L, version => %s)', id, version)), 'stale_version',
    'until somebody decides') from seen;

select * from finish();
rollback;
