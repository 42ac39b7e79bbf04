create or replace function earnest.check_payouts(payouts jsonb, provider text)
returns table (
    withdrawal_id uuid, user_ref text, asset text, amount numeric, reference text, finding text, needs_review boolean
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_provider text := checked_provider(provider);
    v_item jsonb;
    v_place bigint;
    v_was withdrawal_status;
    v_event payout_provider_events;
    v_hint text;
begin
    perform lock_named_withdrawals('payouts', payouts);
    for v_item, v_place in select * from jsonb_array_elements(payouts) with ordinality loop
        v_item := checked_item(v_item, '{event_id, id, reference, asset, amount, telegram_id}');
        perform uuid_field(v_item, 'id') where v_item ->> 'event_id' is null;
        v_was := (select w.status from withdrawal_requests w where w.public_id = as_uuid(v_item ->> 'id'));
        v_event := take_report(v_provider, v_item || '{"status": "paid"}', p_audit => true);
        return query
        select
            e.withdrawal_id, e.user_ref collate "default", e.asset, e.amount, e.reference,
            coalesce(e.contradiction, format('it was %s here, and is now paid', v_was)), e.contradiction is not null
        from earnest.payout_events e
        where e.id = v_event.public_id and e.resolved_at is null and (e.contradiction is not null or v_was <> 'paid');
    end loop;
exception when sqlstate 'EA000' then
    if v_place is null then
        raise;
    end if;
    get stacked diagnostics v_hint = pg_exception_hint;
    perform fail_item(v_place, sqlstate, sqlerrm, v_hint);
end;
$$;

comment on function earnest.check_payouts is
    'Takes what a provider has paid, [{id, asset, amount, reference}], and lists what this database did not know, as '
    'after a restore. A withdrawal that is still open is settled as paid. Anything else becomes a contradiction.';
