begin;
select * from no_plan();

select earnest.create_currency('pts', 0), earnest.upsert_user('ann');
select earnest.grant_reward('ann', 'pts', 11, 'first');
set local session_replication_role = replica;
update earnest_private.ledger_entries set balance_after = 999 where account_id > 0;
reset session_replication_role;
select earnest.grant_reward('ann', 'pts', 1, 'second');

select alike((select detail from earnest.reconcile()), '2 entries in pts%',
    'a wrong running balance is reported under its currency, and names no user');
select earnest.rebuild_snapshots();
select is(earnest.balance('ann', 'pts'), 12::numeric, 'and is rebuilt from the amounts');
select is_empty('select * from earnest.reconcile()', 'with the guards back in place');

drop index earnest_private.uq_ledger_transactions_reversal;
select is((select subject from earnest.reconcile()), 'index uq_ledger_transactions_reversal',
    'a unique index that was dropped is reported');

select * from finish();
rollback;
