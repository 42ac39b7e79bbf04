begin;
set local search_path = earnest, public;
select plan(38);

do $$ begin
    perform create_currency('pts', 0), create_currency('gem', 0), upsert_user('ann'), upsert_user('bob');
    perform refund((grant_reward('ann', 'pts', 100, 'a', reference => 'paid')).id, 10, 'b', reference => 'refund');
    perform reverse_transaction((spend('ann', 'pts', 20, 'c', reference => 'sale')).id, 'd', reference => 'reversal');
    perform spend('ann', 'pts', 5, 'e', pending => true, reference => 'held');
    perform grant_reward('bob', 'pts', 7, 'f', reference => 'fraud'), spend('bob', 'pts', 7, 'g', reference => 'gone');
    perform reverse_transaction(id, 'h', clawback => true, reference => 'clawback')
from transactions where reference = 'fraud';
end $$;
set local search_path = earnest_private, earnest, public;

-- The step cannot fold inside one transaction, so the watermark is set by hand.
update ledger_watermark set safe_entry_id = (select max(id) from ledger_entries);
do $$ begin perform earnest.rebuild_snapshots(); end $$;

create function pg_temp.t(text) returns bigint return (select id from ledger_transactions where reference = $1);

-- Plants the damage with triggers off, as a faulty restore or replica would, and rolls it back.
create function pg_temp.problems_after(damage text, out problems text[]) language plpgsql as $$
begin
    set local session_replication_role = replica;
    execute damage;
    problems := array(select distinct problem from earnest.reconcile());
    raise sqlstate 'UNDO0';
exception when sqlstate 'UNDO0' then
    return;
end $$;

create temp table damages (problem, description, damage) as values
    ('entries_mismatch', 'an edited entry', $$update ledger_entries set amount = 101 where amount = 100$$),
    ('entries_mismatch', 'both entries edited alike',
        $$update ledger_entries set amount = amount * 2 where transaction_id = pg_temp.t('paid')$$),
    ('entries_mismatch', 'a lost entry', $$delete from ledger_entries where amount = -100$$),
    ('entries_mismatch', 'two lost entries',
        $$delete from ledger_entries where transaction_id = pg_temp.t('clawback')$$),
    ('entries_mismatch', 'an entry on another account',
        $$update ledger_entries set account_id = account_id - 1 where amount = -100$$),
    ('entries_mismatch', 'a backdated entry',
        $$update ledger_entries set created_at = '2000-01-01Z' where amount = 100$$),
    ('entries_mismatch', 'entries of a voided transaction',
        $$update ledger_transactions set state = 'voided' where reference = 'gone'$$),
    ('orphan_entry', 'a lost transaction', $$delete from ledger_transactions where reference = 'gone'$$),
    ('wrong_currency', 'a transaction in another currency',
        $$update ledger_transactions set currency_id = (select id from currencies where code = 'gem')
        where reference = 'gone'$$),
    ('wrong_currency', 'an account under another code', $$update wallet_accounts set currency = 'gem' where id > 0$$),
    ('wrong_currency', 'an account with other decimals', $$update wallet_accounts set decimals = 2 where id > 0$$),
    ('wrong_currency', 'a lost currency', $$delete from currencies where code = 'pts'$$),
    ('wrong_currency', 'a lost account', $$delete from wallet_accounts where kind = 'redemption'$$),
    ('wrong_currency', 'too many decimals', $$update ledger_transactions set amount = 5.5 where reference = 'held'$$),
    ('wrong_running_balance', 'an edited balance',
        $$update ledger_entries set balance_after = 999 where amount = 20 and account_id > 0$$),
    ('wrong_running_balance', 'a lost balance', $$update ledger_entries set balance_after = null where amount = 100$$),
    ('wrong_running_balance', 'a system entry hidden from its balance',
        $$update ledger_entries set balance_after = -100 where amount = -100$$),
    ('overdraft', 'a debt without a clawback', $$update ledger_transactions set clawback = false$$),
    ('wrong_snapshot', 'an edited snapshot', $$update wallet_balance_snapshots set balance = balance + 1$$),
    ('wrong_snapshot', 'a snapshot that would count entries twice',
        $$update wallet_balance_snapshots set last_entry_id = 0$$),
    ('wrong_snapshot', 'a snapshot that would skip entries',
        $$update wallet_balance_snapshots set last_entry_id = last_entry_id + 1000$$),
    ('wrong_watermark', 'a watermark past the last entry',
        $$update ledger_watermark set safe_entry_id = safe_entry_id + 1000$$),
    ('wrong_watermark', 'a sequence that was set back', $$alter sequence ledger_entry_ids restart$$),
    ('wrong_pending', 'a lost reservation', $$delete from pending_postings$$),
    ('wrong_pending', 'an edited reservation', $$update pending_postings set change = -1$$),
    ('wrong_pending', 'a reservation for what is voided',
        $$update ledger_transactions set state = 'voided' where reference = 'held'$$),
    ('wrong_undo', 'a refund of another transaction',
        $$update ledger_transactions set original_id = pg_temp.t('gone') where reference = 'refund'$$),
    ('wrong_undo', 'a reversal of nothing',
        $$update ledger_transactions set original_id = null where reference = 'reversal'$$),
    ('wrong_undone_amount', 'a refund of more than the whole',
        $$update ledger_transactions set amount = 101 where reference = 'refund'$$),
    ('wrong_undone_amount', 'a reversal of a part',
        $$update ledger_transactions set amount = 19 where reference = 'reversal'$$),
    ('wrong_undone_amount', 'reversed without a reversal',
        $$update ledger_transactions set state = 'reversed' where reference = 'gone'$$),
    ('wrong_undone_amount', 'posted despite a reversal',
        $$update ledger_transactions set state = 'posted' where reference = 'sale'$$),
    ('guard_missing', 'a disabled trigger', $$alter table ledger_entries disable trigger append_only$$),
    ('guard_missing', 'a dropped trigger', $$drop trigger state_moves_on on ledger_transactions$$);

select is(pg_temp.problems_after('select'), '{}', 'a healthy ledger has no problem');
select ok(problem = any (pg_temp.problems_after(damage)), format('%s is reported as %s', description, problem))
from damages;
select set_eq(
    $$select m[1] from regexp_matches(pg_get_viewdef('ledger_problems') || pg_get_viewdef('guard_problems'),
        '''(\w+)''::text AS (?:problem|text|"\?column\?")', 'g') m$$,
    'select problem from damages', 'every kind of problem is planted');

update wallet_balance_snapshots set balance = balance + 1
where account_id = (select min(account_id) from wallet_balance_snapshots);
select is(array_agg(subject), array['account ' || (select min(account_id) from wallet_balance_snapshots)],
    'only the wrong snapshot is named')
from earnest.reconcile();
do $$ begin perform earnest.rebuild_snapshots(); end $$;
select is_empty('select * from earnest.reconcile()', 'and a rebuild mends it');

select * from finish();
rollback;
