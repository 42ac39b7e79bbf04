begin;
set local search_path = earnest, public;
select plan(12);

select is((code, decimals)::text, '(usd,2)', 'a currency is created with its decimals') from create_currency('usd', 2);
select is((code, decimals)::text, '(usd,2)', 'creating it again changes nothing') from create_currency('usd', 2);
select is(code, 'USD', 'case makes another currency') from create_currency('USD', 0);
select is(array_agg(code order by code), '{USD,usd}', 'the view lists each once') from currencies;
select is(array_agg(b::text), array['(funding,0.00)', '(opening,0.00)', '(redemption,0.00)'],
    'a new currency has three empty system accounts') from system_balances('usd') b;

select throws_like($$select create_currency('usd', 3)$$, 'currency_exists: %usd%2 decimals',
    'its decimals never change');
select throws_like($$select create_currency('x', -1)$$, 'invalid_argument: decimals%', 'decimals are not negative');
select throws_like($$select create_currency('x', 31)$$, 'invalid_argument: decimals%', 'decimals are at most 30');
select throws_like($$select create_currency('x', null)$$, 'invalid_argument: decimals%', 'decimals are required');
select throws_like($$select create_currency(null, 2)$$, 'missing_argument: code%', 'a code is required');
select throws_like($$select create_currency(' ', 2)$$, 'invalid_name: code%', 'a code is not blank');
select throws_like($$select system_balances('eur')$$, 'unknown_currency: %eur%', 'an unknown currency has no accounts');

select * from finish();
rollback;
