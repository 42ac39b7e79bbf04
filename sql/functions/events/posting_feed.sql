-- Only up to the watermark: beyond it, an entry with a lower id may still commit, and a reader would have passed it.
create or replace function earnest.posting_feed(cursor text default null, page_size integer default 100)
returns setof earnest.feed_posting
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_safe_id bigint := (select w.safe_entry_id from ledger_watermark w where w.only_row);
    v_after_id bigint := case when cursor is null then 0 when cursor collate "C" ~ '^\d{1,18}$' then cursor::bigint end;
begin
    -- A cursor from beyond the watermark came from another database, or from before a restore.
    if (v_after_id <= v_safe_id) is not true then
        perform fail('invalid_cursor', cursor);
    end if;

    return query
    select
        e.id::text, t.id, t.kind, t.from_user, t.to_user, t.currency, t.amount, t.original_id, t.reason, t.reference,
        t.posted_at
    from (
        select e.id, e.transaction_id from ledger_entries e
        where e.amount > 0 and e.id > v_after_id and e.id <= v_safe_id
        order by e.id
        limit checked_page_size(page_size)
    ) e
    cross join lateral (select * from described_transactions d where d.serial = e.transaction_id limit 1) t
    order by e.id;
end;
$$;

comment on function earnest.posting_feed is
    'Every posting once, oldest first, however late it commits. Keep the last row''s cursor, and pass it to go on. The '
    'feed moves with the step balance-snapshots, so it needs a worker, and an open transaction holds it back.';
