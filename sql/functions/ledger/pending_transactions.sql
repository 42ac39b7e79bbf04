create or replace function earnest.pending_transactions(
    user_ref text,
    cursor text default null,
    page_size integer default 100
)
returns setof earnest.transactions
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_after ledger_transactions := transaction_at_cursor(cursor);
    -- With a subquery as its argument, describe_transactions would not be inlined, but planned at each call.
    v_ids bigint[] := array(
        select p.transaction_id
        from pending_postings p
        where p.account_id = any (array(select a.id from wallet_accounts a where a.user_id = v_user.id))
            and (p.transaction_id < v_after.id) is not false
        order by p.transaction_id + 0 desc
        limit checked_page_size(page_size)
    );
begin
    return query select * from describe_transactions(v_ids);
end;
$$;

comment on function earnest.pending_transactions is
    'A page of a user''s pending grants and spends, newest first. The cursor is the last id of the page before.';
