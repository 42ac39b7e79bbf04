create or replace function earnest.rebuild_snapshots()
returns void
language plpgsql security definer set search_path = earnest_private, pg_temp
set enable_seqscan = on set cpu_tuple_cost = 0.01
as $$
declare
    v_safe_entry_id bigint;
begin
    perform mend_running_balances();

    -- An update, so that a rival with an older snapshot fails instead of folding into rows that are gone.
    update ledger_watermark w set safe_entry_id = w.safe_entry_id where w.only_row
    returning w.safe_entry_id into v_safe_entry_id;
    delete from wallet_balance_snapshots where true;
    perform fold_entries(v_safe_entry_id);
    perform audit('snapshots.rebuilt', null, null, null, null);
end;
$$;

comment on function earnest.rebuild_snapshots is
    'Computes every balance again from the amounts of the entries. Postings go on meanwhile, unless a user''s running '
    'balance has to be mended: then they wait until the transaction ends.';

-- The running sum is the one column of an entry that is derived, and this is the one place that may change it.
create or replace function earnest_private.mend_running_balances()
returns void
language plpgsql
as $$
declare
    v_account_ids integer[] := array(select distinct w.account_id from wrong_running_balances w);
begin
    if cardinality(v_account_ids) = 0 then
        return;
    end if;
    perform lock_holders(variadic array(select a.user_id from wallet_accounts a where a.id = any (v_account_ids)));
    alter table ledger_entries disable trigger append_only;
    update ledger_entries e set balance_after = w.running
    from wrong_running_balances w
    where w.account_id = any (v_account_ids) and (e.transaction_id, e.id) = (w.transaction_id, w.id);
    alter table ledger_entries enable trigger append_only;
end;
$$;
