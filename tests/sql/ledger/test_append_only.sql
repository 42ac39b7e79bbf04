begin;
set local search_path = earnest, public;
select plan(21);

do $$ begin
    perform create_currency('pts', 0), upsert_user('ann'), grant_reward('ann', 'pts', 1, 'posted');
    perform grant_reward('ann', 'pts', 2, 'pending', pending => true);
    perform void_pending((grant_reward('ann', 'pts', 3, 'voided', pending => true)).id);
    perform reverse_transaction((grant_reward('ann', 'pts', 4, 'reversed')).id, 'reversal');
end $$;
set local search_path = earnest_private, earnest, public;

select throws_like(rewrite, 'append_only: %', 'even a superuser cannot ' || rewrite)
from unnest(array[
    'update ledger_entries set amount = amount * 2',
    'delete from ledger_entries',
    'truncate ledger_entries',
    'delete from ledger_transactions',
    'truncate ledger_transactions',
    'update ledger_transactions set amount = 9',
    $$update ledger_transactions set state = 'pending' where state = 'posted'$$,
    $$update ledger_transactions set state = 'voided' where state = 'posted'$$,
    $$update ledger_transactions set state = 'posted' where state = 'voided'$$,
    $$update ledger_transactions set state = 'posted' where state = 'reversed'$$,
    $$update ledger_transactions set state = 'reversed' where state = 'pending'$$,
    $$update ledger_transactions set state = 'posted', amount = 9 where state = 'pending'$$,
    $$update ledger_transactions set state = 'reversed', posted_at = '2000-01-01Z' where state = 'posted'$$,
    'update currencies set decimals = 2',
    'delete from currencies',
    'truncate currencies cascade',
    'update wallet_accounts set currency_id = 9',
    'update wallet_accounts set user_id = user_id + 1',
    $$update wallet_accounts set currency = 'gem'$$,
    'delete from wallet_accounts',
    'truncate users cascade'
]) rewrite;

select * from finish();
rollback;
