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
    perform mark_opening(v_wallet, v_posting) where not v_posting.replayed;
    return v_posting;
end;
$$;

comment on function earnest.record_opening_balance is
    'Brings over what a user held in another system, once per user and currency. It does not count as earnings.';

create or replace function earnest_private.mark_opening(p_wallet earnest_private.wallet, p_posting earnest.posting)
returns void
language plpgsql
as $$
begin
    update wallet_accounts a set opening_transaction_id = (find_transaction(p_posting.id)).id
    where a.id = p_wallet.account_id and a.opening_transaction_id is null;
    if not found then
        perform fail('opening_balance_exists', p_wallet.user_ref, p_wallet.currency);
    end if;
end;
$$;
