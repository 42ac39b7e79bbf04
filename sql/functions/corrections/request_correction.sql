create or replace function earnest.request_correction(
    user_ref text,
    currency text,
    amount numeric,
    reason text,
    idempotency_key text,
    clawback boolean default false,
    out id uuid,
    out status text,
    out version integer,
    out replayed boolean
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_person text := acting_person();
    v_user users := lock_user(user_ref);
    v_currency currencies := find_currency(currency);
    v_amount numeric := checked_money('amount, without its sign,', abs(amount), v_currency) * sign(amount);
    v_reason text := coalesce(checked_prose('reason', reason, 1000), fail('missing_argument', 'reason'));
    v_clawback boolean := clawback is true and amount < 0;
    v_id uuid := digest('correction request', checked_name('idempotency_key', idempotency_key));
begin
    insert into wallet_corrections (public_id, user_id, currency, amount, clawback, reason, requested_by, requested_at)
    values (v_id, v_user.id, v_currency.code, v_amount, v_clawback, v_reason, v_person, clock())
    on conflict on constraint uq_wallet_corrections_request_key do nothing;

    select v_id, 'pending', 1, not found into id, status, version, replayed;
    if not replayed then
        perform audit('correction.requested', v_id::text, v_user.id, null, jsonb_build_object(
            'status', 'pending', 'currency', v_currency.code, 'amount', v_amount::text
        ));
        perform announce_correction('correction.requested', v_id, v_user.id);
    elsif not exists (
        select from wallet_corrections c
        where c.public_id = v_id and c.user_id = any (v_user.former_ids || v_user.id)
            and (c.currency, c.amount, c.clawback, c.reason) = (v_currency.code, v_amount, v_clawback, v_reason)
    ) then
        perform fail('idempotency_mismatch', idempotency_key);
    end if;
end;
$$;

comment on function earnest.request_correction is
    'Asks to add to a balance or, with an amount below zero, to take from it. Nothing moves until a second person '
    'approves. With clawback it may leave the user in debt.';
