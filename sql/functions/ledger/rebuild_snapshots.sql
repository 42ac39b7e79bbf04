create or replace function earnest.rebuild_snapshots()
returns void
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_safe_entry_id bigint;
begin
    -- An update, so that a rival with an older snapshot fails instead of folding into rows that are gone.
    update ledger_watermark w set safe_entry_id = w.safe_entry_id where w.only_row
    returning w.safe_entry_id into v_safe_entry_id;
    delete from wallet_balance_snapshots where true;
    perform fold_entries(v_safe_entry_id);
end;
$$;

comment on function earnest.rebuild_snapshots is
    'Computes every balance snapshot again from the entries. Postings go on meanwhile.';
