create or replace function earnest.create_payout_batch(currency text, size integer default 1000)
returns earnest.payout_batches
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_code text := (find_currency(currency)).code;
    v_size bigint := checked_range('size', coalesce(size, 1000), 1, 10000);
    v_number integer;
    v_ids bigint[];
    v_room numeric;
    v_total numeric := 0;
    v_request withdrawal_requests;
begin
    if (current_settings()).hold_payouts then
        perform fail('payouts_held');
    end if;
    -- Batches take turns, so that their numbers have no gaps.
    update payout_providers p set provider = p.provider where p.provider = 'manual';
    insert into payout_batches (number, currency, created_at, actor)
    select coalesce(max(b.number), 0) + 1, v_code, clock(), actor() from payout_batches b
    returning number into v_number;

    v_ids := array(
        select r.id from withdrawal_requests r
        where r.status = 'approved' and r.provider = 'manual' and r.currency = v_code and payout_obstacle(r.id) is null
        order by r.requested_at, r.id
        limit v_size
    );
    perform lock_holders(variadic array(select r.user_id from withdrawal_requests r where r.id = any (v_ids)));
    perform count_payouts(v_code, 0);
    v_room := (select r.room from payout_room r where r.currency = v_code);

    -- Asked again, now that the users and the cap are locked.
    for v_request in select r.* from withdrawal_requests r where r.id = any (v_ids) order by r.requested_at, r.id loop
        if v_request.status = 'approved' and payout_obstacle(v_request.id) is null
            and (v_total + v_request.amount > v_room) is not true then
            v_total := v_total + v_request.amount;
            perform mark_sent(v_request, v_number);
        end if;
    end loop;
    if v_total = 0 or not count_payouts(v_code, v_total) then
        perform fail('nothing_to_pay', v_code);
    end if;
    update payout_batches b
    set amount = v_total, payouts = (select count(*) from payout_transactions p where p.batch = v_number)
    where b.number = v_number;
    perform announce_cap(v_code) where v_room is not null and exists (
        select from withdrawal_requests r
        where r.status = 'approved' and r.provider = 'manual' and r.currency = v_code and r.amount > v_room - v_total
    );

    perform audit('payout_batch.created', v_number::text, null, null, jsonb_build_object(
        'currency', v_code, 'amount', v_total::text
    ));
    return find_payout_batch(v_number);
end;
$$;

comment on function earnest.create_payout_batch is
    'Puts a currency''s oldest approved manual payouts, up to size, into the next numbered batch. From then on they '
    'count as having left. It passes over those that wait for something.';
