create or replace function earnest.record_opening_balance(
    user_ref text,
    currency text,
    amount numeric,
    idempotency_key text,
    reason text default null,
    reference text default null,
    memo text default null,
    metadata jsonb default null
)
returns earnest.posting
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_wallet wallet := open_wallet(lock_user(user_ref), currency);
    v_posting earnest.posting := post(
        'opening_balance', 'caller', idempotency_key, system_wallet(v_wallet, 'opening'), v_wallet, amount,
        reason, reference, memo, metadata
    );
begin
    if not v_posting.replayed then
        update wallet_accounts a set opening_transaction_id = (find_transaction(v_posting.id)).id
        where a.id = v_wallet.account_id and a.opening_transaction_id is null;
        if not found then
            perform fail('opening_balance_exists', user_ref, currency);
        end if;
    end if;
    return v_posting;
end;
$$;

comment on function earnest.record_opening_balance is
    'Brings over what a user held in another system, once per user and currency. It does not count as earnings.';
