create or replace function earnest.find_transactions(
    reason text default null,
    reference text default null,
    currency text default null,
    cursor text default null,
    page_size integer default 100
)
returns setof earnest.transactions
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_reason text := reason;
    v_reference text := reference;
    v_currency_id smallint := case when currency is not null then (find_currency(currency)).id end;
    v_after ledger_transactions := transaction_at_cursor(cursor);
    v_before_id bigint := coalesce(v_after.id, 9223372036854775807);
    v_limit bigint := checked_page_size(page_size);
    v_ids bigint[];
begin
    -- A query for each index, since a cached plan cannot choose between them. Given "=" and a few common labels, it
    -- would walk the primary key instead, and read the whole ledger for a rare one.
    if v_reference is not null then
        v_ids := array(
            select t.id from ledger_transactions t
            where t.reference >= v_reference and (t.reference, t.id) < (v_reference, v_before_id)
                and (v_reason is null or t.reason = v_reason) and (t.currency_id = v_currency_id) is not false
            order by t.reference desc, t.id desc limit v_limit
        );
    elsif v_reason is not null then
        v_ids := array(
            select t.id from ledger_transactions t
            where t.reason >= v_reason and (t.reason, t.id) < (v_reason, v_before_id)
                and (t.currency_id = v_currency_id) is not false
            order by t.reason desc, t.id desc limit v_limit
        );
    elsif v_currency_id is not null then
        if v_after.id is not null and v_after.posted_at is null then
            perform fail('invalid_cursor', cursor);
        end if;
        v_ids := array(
            select t.id from ledger_transactions t
            where t.currency_id = v_currency_id and t.posted_at is not null
                and (t.posted_at, t.id) < (coalesce(v_after.posted_at, 'infinity'), v_before_id)
            order by t.posted_at desc, t.id desc limit v_limit
        );
    else
        perform fail('missing_argument', 'a reason, a reference or a currency');
    end if;
    return query select * from describe_transactions(v_ids);
end;
$$;

comment on function earnest.find_transactions is
    'A page of all users'' transactions with that reason or reference, newest first. A currency alone lists what was '
    'posted in it. The cursor is the last id of the page before.';
