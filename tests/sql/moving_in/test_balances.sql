begin;
set local search_path = earnest, public;
select plan(18);

do $$ begin
    perform create_currency('pts', 0), create_currency('usd', 2), tests.move_in('ann', 'bob', 'cy', 'dee');
    perform grant_reward('ann', 'usd', 1, 'g'), record_opening_balance('cy', 'pts', 7, 'o'), suspend_user('dee');
end $$;

create temp table batch as select '[
    {"user": "ann", "currency": "usd", "amount": "10.5"}, {"user": "ann", "currency": "pts", "amount": 100},
    {"user": "bob", "currency": "pts", "amount": 0}, {"user": "cy", "currency": "pts", "amount": 7},
    {"user": "dee", "currency": "pts", "amount": 20}, {"user": "ann", "currency": "usd", "amount": 10.50}
]'::jsonb as balances;

select is(array_agg(i::text), array['(pts,2,1,1,0,120,7)', '(usd,1,1,0,0,10.50,10.50)'],
    'each currency has its counts and sums') from batch, import_balances(balances) i;
select is(balance('ann', 'usd'), 11.50, 'an opening balance adds to what the user has earned here');
select is(balance('dee', 'pts'), 20.0, 'a suspended user keeps theirs');
do $$ begin perform spend('ann', 'pts', 30, 's'); end $$;
select is(array_agg(i::text), array['(pts,0,3,1,0,0,127)', '(usd,0,2,0,0,0.00,21.00)'], 'a repeat adds nothing')
from batch, import_balances(balances) i;
select is(balance('ann', 'pts'), 70.0, 'even after spending');
select throws_like($$select record_opening_balance('ann', 'pts', 100, 'k')$$, 'opening_balance_exists: %',
    'nor does record_opening_balance');
select is(count(*), 4::bigint, 'they are opening balances, and not earnings')
from transactions where kind = 'opening_balance';

select alike(
    tests.import_refusal('import_balances', jsonb_build_array(good, good || '{"currency": "pts"}' || change)),
    replace(refusal, ': ', ': item 2: ') || '%', format('an item with %s is refused by its place', change))
from (values ('{"user": "bob", "currency": "usd", "amount": 1}'::jsonb)) item (good)
cross join (values
    ('{"user": "cy"}'::jsonb, $$import_conflict: the opening balance in pts of 'cy' is already '7', not '1'$$),
    ('{"user": "cy", "amount": 0}', 'import_conflict: '), ('{"currency": "usd", "amount": 2}', 'import_conflict: '),
    ('{"user": "nobody"}', 'unknown_user: '), ('{"currency": "eur", "amount": 0}', 'unknown_currency: '),
    ('{"amount": -1}', 'imported_debt: '), ('{"amount": 0.5}', 'amount_too_precise: '),
    ('{"amount": null}', 'missing_argument: '), ('{"amount": "NaN"}', 'invalid_argument: ')
) bad (change, refusal);
select is(balance('bob', 'usd'), 0.0, 'and takes its batch with it');
select is_empty('select * from reconcile()', 'all is consistent');

select * from finish();
rollback;
