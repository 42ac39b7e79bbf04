begin;
set local search_path = earnest, public;
select plan(58);

do $$ begin
    perform create_currency('usd', 2), create_currency('pts', 0), create_currency('eth', 18);
    perform upsert_user('ann'), upsert_user('bob');
end $$;
create temp table paid as select * from grant_reward('ann', 'usd', 100, 'paid');

select throws_like(format(call, amount), refusal || ': %', format('%s refuses %L as %s', name, amount, refusal))
from (values
    ('a grant', $$select grant_reward('ann', 'usd', %L, 'k')$$),
    ('a pending grant', $$select grant_reward('ann', 'usd', %L, 'k', pending => true)$$),
    ('a spend', $$select spend('ann', 'usd', %L, 'k')$$),
    ('a transfer', $$select transfer('ann', 'bob', 'usd', %L, 'k')$$),
    ('an opening balance', $$select record_opening_balance('ann', 'usd', %L, 'k')$$),
    ('a refund', $$select refund(id, %L, 'k') from paid$$)
) calls (name, call)
cross join (values
    ('NaN', 'invalid_amount'), ('Infinity', 'invalid_amount'), ('-Infinity', 'invalid_amount'), ('0', 'invalid_amount'),
    ('-1', 'invalid_amount'), (null, 'invalid_amount'), ('1e1000', 'limit_exceeded'), ('0.001', 'amount_too_precise')
) amounts (amount, refusal);

select throws_like($$select grant_reward('ann', 'usd', 1.005, 'k')$$, 'amount_too_precise: %1.005%2 of usd',
    'an amount is never rounded, and the refusal shows it');
select is(count(*), 1::bigint, 'the refusals wrote nothing') from transactions;
select is(amount::text, '1.50', 'trailing zeros are no extra precision') from grant_reward('bob', 'usd', 1.50000, 'k');

select is(amount::text, '9007199254740993', 'an amount that no double can hold is exact')
from grant_reward('ann', 'pts', 9007199254740993, 'big');
select is(amount::text, '0.000000000000000001', 'so is the smallest unit of 18 decimals')
from grant_reward('ann', 'eth', 0.000000000000000001, 'small');
select is(balance::text, '9007199254740993.000000000000000001', 'and their sum')
from grant_reward('ann', 'eth', 9007199254740993, 'both');
select is(balance('ann', 'eth')::text, '9007199254740993.000000000000000001', 'which is what the balance reads');

select is(amount::text, repeat('9', 36) || '.99', 'an amount may have 38 digits')
from grant_reward('bob', 'usd', 1e36 - 0.01, 'largest');
select throws_like($$select grant_reward('bob', 'usd', 1e36, 'larger')$$, 'limit_exceeded: %38 digits',
    'and no more, counting its decimals');
select is_empty('select * from reconcile()', 'the ledger reconciles');

select * from finish();
rollback;
