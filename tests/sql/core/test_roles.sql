begin;
set local search_path = earnest, public;
select plan(19);

do $$ begin perform create_currency('pts', 0), upsert_user('ann'); end $$;

set local role earnest_api;
select is(t.amount, 5.0, 'the API role posts') from grant_reward('ann', 'pts', 5, 'a') t;
select is(actor, 'earnest_api', 'and is recorded as the actor') from transactions;
set local earnest.api_key = 'someone else';
do $$ begin perform grant_reward('ann', 'pts', 1, 'b'); end $$;
select alike(actor, 'earnest_api%', 'no setting hides the role') from transactions where amount = 1;
select throws_ok('select * from earnest_private.ledger_entries', '42501', null, 'it reads no table');
select throws_ok('select rebuild_snapshots()', '42501', null, 'and does no upkeep');

set local role earnest_reader;
select is(balance('ann', 'pts'), 6.0, 'the reader reads balances');
select lives_ok(format('select v::text from %s v', source), 'the reader reads ' || source)
from unnest(array['users', 'transactions', 'wallet_user_balances', 'wallet_account_balances', $$statement('ann')$$,
    'reconcile()']) source;
select throws_ok($$select grant_reward('ann', 'pts', 5, 'c')$$, '42501', null, 'but does not post');
select throws_ok($$select erase_user('ann')$$, '42501', null, 'or erase');

set local role earnest_worker;
select is(run_step('pending-postings'), 0, 'the worker runs steps');
select throws_ok($$select grant_reward('ann', 'pts', 5, 'c')$$, '42501', null, 'and makes no grant of its own');

set local role earnest_admin;
select lives_ok('select rebuild_snapshots()', 'the admin does upkeep');
select throws_ok('delete from earnest_private.ledger_memos', '42501', null, 'but touches no table either');
reset role;

create temp table users (user_ref text);
create temp table currencies (code text);
select is(balance, 7.0, 'tables of the caller do not stand in for those of Earnest')
from grant_reward('ann', 'pts', 1, 'd');

select * from finish();
rollback;
