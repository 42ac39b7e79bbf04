create or replace function earnest.review_withdrawals(reviews jsonb)
returns table (id uuid, status text, version integer)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_item jsonb;
    v_place bigint;
    v_done earnest.withdrawals;
    v_hint text;
begin
    perform lock_named_withdrawals('reviews', reviews);
    for v_item, v_place in select * from jsonb_array_elements(reviews) with ordinality loop
        v_item := checked_item(v_item, '{id, version, decision, reason}');
        id := uuid_field(v_item, 'id');
        version := whole_field(v_item, 'version', 1, 2000000000);
        v_done := case checked_choice('decision', text_field(v_item, 'decision'), 'approve', 'reject')
            when 'approve' then earnest.approve_withdrawal(id, version)
            else earnest.reject_withdrawal(id, version, text_field(v_item, 'reason'))
        end;
        return query select v_done.id, v_done.status, v_done.version;
    end loop;
exception when sqlstate 'EA000' then
    if v_place is null then
        raise;
    end if;
    get stacked diagnostics v_hint = pg_exception_hint;
    perform fail_item(v_place, sqlstate, sqlerrm, v_hint);
end;
$$;

comment on function earnest.review_withdrawals is
    'Decides many withdrawals, all or none: [{id, version, decision, reason}]. The decision is "approve" or "reject".';
