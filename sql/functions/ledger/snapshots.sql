-- Entries commit out of id order, so the highest visible id is no watermark. Instead one call notes the sequence's
-- last value and then takes a transaction id. Whoever drew an id up to that value had its transaction id already,
-- so once every older transaction has ended, a later call may fold those entries. An open transaction only delays it.
create or replace function earnest_private.advance_snapshots()
returns integer
language plpgsql
as $$
declare
    v_may_note boolean := pg_current_xact_id_if_assigned() is null;
    v_last_entry_id bigint := pg_sequence_last_value('ledger_entry_ids');
    v_mark ledger_watermark;
begin
    select * into v_mark from ledger_watermark w where w.safe_entry_id < v_last_entry_id for update skip locked;
    if not found then
        return 0;
    end if;

    if v_mark.noted_xid < pg_snapshot_xmin(pg_current_snapshot()) then
        v_mark.safe_entry_id := v_mark.noted_entry_id;
        perform fold_entries(v_mark.safe_entry_id);
    -- A note from the future came with a dump of another cluster, and is replaced.
    elsif v_mark.noted_xid < pg_snapshot_xmax(pg_current_snapshot()) or not v_may_note then
        return 0;
    end if;

    v_may_note := v_may_note and v_mark.safe_entry_id < v_last_entry_id;
    update ledger_watermark
    set safe_entry_id = v_mark.safe_entry_id,
        noted_entry_id = case when v_may_note then v_last_entry_id end,
        noted_xid = case when v_may_note then pg_current_xact_id() end
    where only_row;
    -- A first note asks for one more call, so that a single run of the worker leaves nothing behind. Under steady
    -- load there is always a note, and the worker still rests.
    return (v_may_note and v_mark.noted_xid is null)::integer;
end;
$$;

-- The caller has locked the watermark.
create or replace function earnest_private.fold_entries(p_safe_entry_id bigint)
returns void
language sql
as $$
    insert into wallet_balance_snapshots (account_id, balance, last_entry_id)
    select a.id, coalesce(s.balance, 0) + later.amount, later.last_entry_id
    from wallet_accounts a
    left join wallet_balance_snapshots s on s.account_id = a.id
    cross join lateral (
        select sum(e.amount) as amount, max(e.id) as last_entry_id
        from ledger_entries e
        where e.account_id = a.id and e.balance_after is null
            and e.id > coalesce(s.last_entry_id, 0) and e.id <= p_safe_entry_id
    ) later
    where a.id < 0 and later.amount is not null
    on conflict (account_id) do update set balance = excluded.balance, last_entry_id = excluded.last_entry_id;
$$;
