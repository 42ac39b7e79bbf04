-- A payout by a provider that has an API is one message of the outbox. Its attempts are the calls and the look-ups.

create or replace function earnest.claim_payout(provider text, token uuid, account text default null)
returns table (
    id uuid, look_up boolean, user_ref text, currency text, amount numeric, fee numeric, asset text,
    payout_amount numeric, telegram_id bigint, sealed_destination text, url text, sealed_secrets text[]
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_now timestamptz := clock();
    v_lane text := 'payout:' || checked_provider(provider);
    v_message outbox_messages;
    v_put_off integer := 0;
    v_request withdrawal_requests;
begin
    for v_message in select * from payout_candidates(provider, v_now) where token is not null loop
        v_request := (select r from withdrawal_requests r where r.id = v_message.subject_id);
        continue when not try_lock_holders(v_request.user_id);
        select * into v_message from outbox_messages m
        where m.id = v_message.id and is_due(m, v_lane, v_now) for update skip locked;
        continue when not found;

        if v_message.attempt_token is not null then
            perform mark_unanswered(v_request);
            perform settle_abandoned(v_message.id, v_message.attempt_token, p_repeatable => true);
            continue when (select m.status <> 'pending' from outbox_messages m where m.id = v_message.id);
        end if;
        v_request := find_withdrawal(v_request.public_id);
        look_up := exists (select from payout_transactions p where p.withdrawal_id = v_request.id and p.needs_look_up);
        if not may_call(v_request, v_message.id, look_up, account, v_now) then
            v_put_off := v_put_off + 1;
            continue;
        end if;

        perform lease(array[v_message.id], token, v_now);
        return query
        select
            v_request.public_id, look_up,
            (select u.user_ref from users u where u.id = v_request.user_id) collate "default",
            v_request.currency, v_request.amount, v_request.fee, v_request.asset, v_request.payout_amount,
            v_request.telegram_id, sealed_destination(v_request.destination_id),
            e.url, signing_secrets(e, v_now)
        from (select) one_row
        left join webhook_endpoints e on v_request.provider = 'webhook' and e.id = (payer()).id;
        return;
    end loop;
    -- A row with no id: there may be more behind those, and this transaction holds enough users.
    if v_put_off > 0 then
        return next;
    end if;
end;
$$;

comment on function earnest.claim_payout is
    'For the worker: leases a provider''s next payout for 30 seconds, to send it or to look up what became of it. A '
    'row with no id means to ask again. A payout that may have left is only for the account that it left from.';

-- While payouts are stopped, look-ups go on: they move no money, and may settle an unknown outcome.
create or replace function earnest_private.payout_candidates(p_provider text, p_now timestamptz)
returns setof earnest_private.outbox_messages
language plpgsql stable
as $$
declare
    v_settings settings := current_settings();
    v_lane text := 'payout:' || p_provider;
begin
    if v_settings.hold_effects then
        return;
    elsif v_settings.hold_payouts
        or exists (select from payout_providers p where p.provider = p_provider and p.paused_reason is not null) then
        return query
        select m.* from payout_transactions p
        join withdrawal_requests w on w.id = p.withdrawal_id
        cross join lateral (select * from outbox_messages m where m.public_id = payout_message_id(w) limit 1) m
        where p.status in ('sent', 'unknown') and p.needs_look_up and is_due(m, v_lane, p_now)
        limit 100;
    else
        return query select * from due_messages(v_lane, p_now) m order by m.available_at, m.id limit 100;
    end if;
end;
$$;

-- Another account would find nothing and pay again, so such a payout waits for a worker with the first, or an operator.
create or replace function earnest_private.may_call(
    p_request earnest_private.withdrawal_requests,
    p_message_id bigint,
    p_look_up boolean,
    p_account text,
    p_now timestamptz
)
returns boolean
language plpgsql
as $$
begin
    if exists (
        select from payout_transactions p
        where p.withdrawal_id = p_request.id and p.status <> 'waiting' and p.account is distinct from p_account
    ) then
        perform mark_unknown(p_request) where p_request.finished_at is null;
        update outbox_messages m set available_at = p_now + interval '1 minute' where m.id = p_message_id;
        return false;
    end if;
    return case when p_look_up then true else may_send(p_request, p_message_id, p_account, p_now) end;
end;
$$;

-- Every call that could pay asks, the first and each repeat. What may not leave is put off.
create or replace function earnest_private.may_send(
    p_request earnest_private.withdrawal_requests,
    p_message_id bigint,
    p_account text,
    p_now timestamptz
)
returns boolean
language plpgsql
as $$
declare
    v_obstacle text := payout_obstacle(p_request.id);
begin
    if v_obstacle is null and p_request.status = 'approved' then
        -- Keeps set_payer() from changing the payer unaware of this call. A lock alone would not stop an old snapshot.
        update payout_providers p set paused_reason = p.paused_reason
        where p.provider = p_request.provider and p_request.provider = 'webhook';
        if count_payouts(p_request.currency, p_request.amount) then
            perform mark_sent(p_request, null);
        else
            v_obstacle := 'daily_cap';
        end if;
    end if;

    if v_obstacle is null then
        -- Set before the call, so that it holds if the worker never reports. A payer answers a repeat instead.
        update payout_transactions p
        set needs_look_up = p_request.provider = 'crypto_pay', refusal = null, account = p_account
        where p.withdrawal_id = p_request.id;
        return true;
    end if;
    update outbox_messages m
    set available_at = case v_obstacle
        when 'daily_cap' then midnight((p_now at time zone 'UTC')::date + 1, 'UTC')
        else p_now + interval '1 minute'
    end
    where m.id = p_message_id;
    perform announce_cap(p_request.currency) where v_obstacle = 'daily_cap';
    return false;
end;
$$;
