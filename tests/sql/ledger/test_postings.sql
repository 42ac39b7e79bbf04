begin;
set local search_path = earnest, public;
select plan(57);

do $$ begin
    perform tests.set_clock('2026-05-01 12:00Z'), create_currency('usd', 2), create_currency('pts', 0);
    perform upsert_user('ann'), upsert_user('bob');
end $$;

select is(balance('ann', 'usd')::text, '0.00', 'a user starts with nothing');
select is((kind, state, from_user, to_user, currency, amount, balance, replayed)::text,
    '(grant,posted,,ann,usd,100.00,100.00,f)', 'a grant pays the user') from grant_reward('ann', 'usd', 100, 'grant');
select is((kind, state, from_user, to_user, currency, amount, balance, replayed)::text,
    '(spend,posted,ann,,usd,30.50,69.50,f)', 'a spend takes from them') from spend('ann', 'usd', 30.5, 'spend');
select is((kind, state, from_user, to_user, currency, amount, balance, replayed)::text,
    '(transfer,posted,ann,bob,usd,9.50,60.00,f)', 'a transfer answers with the balance of the sender')
from transfer('ann', 'bob', 'usd', 9.5, 'transfer');
select is((kind, state, from_user, to_user, currency, amount, balance, replayed)::text,
    '(opening_balance,posted,,bob,usd,7.00,16.50,f)', 'an opening balance is a kind of its own')
from record_opening_balance('bob', 'usd', 7, 'opening');

select is(array_agg((account, user_ref, balance)::text order by account, user_ref),
    array['(funding,,-100.00)', '(opening,,-7.00)', '(redemption,,30.50)', '(user,ann,60.00)', '(user,bob,16.50)'],
    'every posting has two sides, and an opening balance is not drawn from funding')
from wallet_account_balances where currency = 'usd';
select is(array_agg(b::text order by user_ref),
    array['(ann,usd,60.00,60.00,0.00,0.00)', '(bob,usd,16.50,16.50,0.00,0.00)'],
    'the view of users has a row for each currency they have used') from wallet_user_balances b;
select is(array_agg((currency, balance)::text), array['(pts,0)', '(usd,60.00)'], 'balances lists every currency')
from balances('ann');
select is(array_agg(distinct posted_at), array['2026-05-01 12:00Z'::timestamptz], 'postings are dated by the clock')
from transactions;

select throws_like($$select spend('ann', 'usd', 60.01, 'k')$$, 'insufficient_funds: ''ann'' can spend 60.00 usd%60.01',
    'a spend cannot overdraw');
select throws_like($$select transfer('bob', 'ann', 'usd', 16.51, 'k')$$, 'insufficient_funds: ''bob''%',
    'nor can a transfer');
select throws_like($$select spend('ann', 'pts', 1, 'k')$$, 'insufficient_funds: %',
    'one currency does not pay for another');
select is(balance, 0.00, 'the whole balance can be spent') from spend('ann', 'usd', 60, 'all');
select throws_like($$select transfer('bob', 'bob', 'usd', 1, 'k')$$, 'self_transfer: %bob%',
    'a transfer takes two users');
select throws_like($$select record_opening_balance('bob', 'usd', 7, 'k')$$, 'opening_balance_exists: %bob%usd',
    'a second opening balance is refused');
select is(balance::text, '3', 'but each currency has its own')
from record_opening_balance('bob', 'pts', 3, 'opening pts');

select throws_like(format(call, user_ref, currency), refusal, format('%s is refused: %s', name, refusal))
from (values
    ('a grant', $$select grant_reward(%L, %L, 1, 'k')$$),
    ('a spend', $$select spend(%L, %L, 1, 'k')$$),
    ('a transfer from', $$select transfer(%L, 'bob', %L, 1, 'k')$$),
    ('a transfer to', $$select transfer('bob', %L, %L, 1, 'k')$$),
    ('an opening balance', $$select record_opening_balance(%L, %L, 1, 'k')$$),
    ('a balance', $$select balance(%L, %L)$$)
) calls (name, call)
cross join (values
    ('Ann', 'usd', 'unknown_user: %Ann%'), (null, 'usd', 'missing_argument: %user%'),
    ('ann', 'eur', 'unknown_currency: %eur%'), ('ann', null, 'missing_argument: currency%')
) arguments (user_ref, currency, refusal);
select throws_like($$select balances('eve')$$, 'unknown_user: %eve%', 'an unknown user has no balances');

create temp table noted as
select * from grant_reward('ann', 'usd', 1, 'noted', reason => 'review', reference => 'A-1', memo => 'Thanks',
    metadata => '{"stars": 5}');
select is((t.reason, t.reference, t.memo, t.metadata ->> 'stars')::text, '(review,A-1,Thanks,5)',
    'a posting keeps its notes')
from noted, get_transaction(noted.id) t;
select throws_like($$select get_transaction(gen_random_uuid())$$, 'unknown_transaction: %', 'an unknown id is refused');

create temp table limits (name, argument, at_limit, beyond) as values
    ('a reason of 255 characters', 'reason', repeat('é', 255), repeat('é', 256)),
    ('a reference of 255 characters', 'reference', repeat('é', 255), repeat('é', 256)),
    ('a memo of 1,000 characters', 'memo', repeat('é', 1000), repeat('é', 1001)),
    ('8 KiB of compact metadata', 'metadata', format('{"a":"%s"}', repeat('x', 8184)),
        format('{"a":"%s"}', repeat('x', 8185))),
    ('metadata 16 deep', 'metadata', repeat('{"a":', 16) || 1 || repeat('}', 16),
        repeat('{"a":', 17) || 1 || repeat('}', 17));
select lives_ok(format($$select grant_reward('ann', 'usd', 1, %L, %I => %L)$$, name, argument, at_limit),
    name || ' is accepted')
from limits;
select throws_like(format($$select grant_reward('ann', 'usd', 1, 'k', %I => %L)$$, argument, beyond),
    'limit_exceeded: ' || argument || '%', 'more than ' || name || ' is refused')
from limits;
select throws_like($$select grant_reward('ann', 'usd', 1, 'k', metadata => '{"a": 1e100000}')$$,
    'limit_exceeded: metadata%',
    'a short spelling of a huge number counts at its full length');
select throws_like($$select grant_reward('ann', 'usd', 1, 'k', metadata => '[1]')$$, 'invalid_argument: metadata%',
    'metadata is an object');
select throws_like($$select grant_reward('ann', 'usd', 1, 'k', reason => E'a\nb')$$, 'invalid_name: reason%',
    'a reason is one line');
select is_empty('select * from reconcile()', 'the ledger reconciles');

select * from finish();
rollback;
