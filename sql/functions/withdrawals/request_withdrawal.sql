create or replace function earnest.request_withdrawal(user_ref text, quote_id uuid, idempotency_key text)
returns earnest.withdrawal_receipt
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    -- The user's lock comes first: the quote and the daily limit must see a rival request that has just committed.
    v_user users := lock_user(user_ref);
    v_key uuid := digest('withdrawal key', checked_name('idempotency_key', idempotency_key));
    v_request withdrawal_requests;
begin
    select * into v_request from withdrawal_requests w where w.user_id = v_user.id and w.key_digest = v_key;
    if not found then
        return hold_withdrawal(v_user, require_usable_quote(v_user.id, quote_id), v_key);
    elsif v_request.quote_id is distinct from quote_id then
        perform fail('idempotency_mismatch', idempotency_key);
    end if;
    return describe_receipt(v_request, user_ref, (replay_posting(v_request.hold_id)).balance, p_replayed => true);
end;
$$;

comment on function earnest.request_withdrawal is
    'Uses a quote, and moves its amount from the user''s balance into a hold. The status is "pending" until a review, '
    'or "approved" by the policy. Keys are per user, and repeating one returns the first answer.';

create or replace function earnest_private.require_usable_quote(p_user_id bigint, p_quote_id uuid)
returns earnest_private.withdrawal_quotes
language plpgsql
as $$
declare
    v_used_by uuid;
    v_quote withdrawal_quotes;
begin
    select w.public_id into v_used_by from withdrawal_requests w
    where w.quote_id = p_quote_id and w.user_id = p_user_id;
    select * into v_quote from withdrawal_quotes q where q.id = p_quote_id and q.user_id = p_user_id;
    if v_used_by is not null then
        perform fail('quote_used', p_quote_id::text, v_used_by::text);
    elsif not found then
        perform refuse_unknown('unknown_quote', 'quote_id', p_quote_id::text);
    elsif v_quote.expires_at <= clock() then
        perform fail('quote_expired', p_quote_id::text, rfc3339(v_quote.expires_at));
    end if;
    return v_quote;
end;
$$;

create or replace function earnest_private.hold_withdrawal(
    p_user earnest_private.users,
    p_quote earnest_private.withdrawal_quotes,
    p_key uuid
)
returns earnest.withdrawal_receipt
language plpgsql
as $$
declare
    v_policy withdrawal_policies := find_withdrawal_policy(p_quote.currency);
    v_day_ends_at timestamptz := require_eligible(p_user, v_policy, p_quote.amount, clock());
    v_id uuid := digest('withdrawal', p_user.id || ' ' || p_key);
    v_wallet wallet := open_wallet(p_user, p_quote.currency);
    v_hold earnest.posting := post(
        'withdrawal_hold', 'withdrawal_hold', v_id::text, v_wallet, system_wallet(v_wallet, 'withdrawing'),
        p_quote.amount, p_reference => v_id::text
    );
    v_automatic boolean := coalesce(p_quote.amount < v_policy.auto_approve_below, false);
    v_request withdrawal_requests;
begin
    if p_quote.destination_id is not null then
        update payout_destinations d set was_used = true where d.id = p_quote.destination_id and not d.was_used;
        v_automatic := v_automatic and not is_shared_destination(p_quote.destination_id);
    end if;

    insert into withdrawal_requests (
        public_id, user_id, quote_id, key_digest, fingerprint, hold_id, status, automatic, requested_at, decided_at,
        day_ends_at, provider, currency, amount, fee, asset, rate, payout_amount, telegram_id, destination_id,
        destination
    ) values (
        v_id, p_user.id, p_quote.id, p_key,
        digest('withdrawal terms', concat_ws(' ', p_user.id, p_quote.amount, p_quote.destination_id, p_quote.currency)),
        v_hold.id, case when v_automatic then 'approved'::withdrawal_status else 'pending' end, v_automatic,
        v_hold.created_at, case when v_automatic then v_hold.created_at end, v_day_ends_at, p_quote.provider,
        p_quote.currency, p_quote.amount, p_quote.fee, p_quote.asset, p_quote.rate, p_quote.payout_amount,
        p_quote.telegram_id, p_quote.destination_id, p_quote.destination
    )
    returning * into v_request;

    if may_have_subscribers() then
        perform announce_withdrawal('withdrawal.requested', v_request);
        perform announce_withdrawal('withdrawal.approved', v_request) where v_automatic;
    end if;
    if v_automatic then
        perform queue_payout(v_request);
    end if;
    return describe_receipt(v_request, p_user.user_ref, v_hold.balance, p_replayed => false);
end;
$$;

create or replace function earnest_private.describe_receipt(
    p_request earnest_private.withdrawal_requests,
    p_user_ref text,
    p_balance numeric,
    p_replayed boolean
)
returns earnest.withdrawal_receipt
language sql stable
as $$
    select row(
        p_request.public_id, p_user_ref, case when p_request.automatic then 'approved' else 'pending' end,
        p_request.currency, p_request.amount, p_request.fee, p_request.asset, p_request.payout_amount,
        p_request.destination, p_balance, p_request.requested_at, p_replayed
    )::earnest.withdrawal_receipt;
$$;
