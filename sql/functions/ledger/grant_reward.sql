create or replace function earnest.grant_reward(
    user_ref text,
    currency text,
    amount numeric,
    idempotency_key text,
    pending boolean default null,
    reason text default null,
    reference text default null,
    memo text default null,
    metadata jsonb default null,
    post_at timestamptz default null,
    void_at timestamptz default null
)
returns earnest.posting
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_wallet wallet := open_wallet(lock_user(user_ref), currency);
    v_posting earnest.posting := post(
        'grant', 'caller', idempotency_key, system_wallet(v_wallet, 'funding'), v_wallet, amount,
        reason, reference, memo, metadata, is_pending(pending, post_at, void_at)
    );
begin
    if v_posting.state = 'pending' then
        perform hold_pending(v_posting, idempotency_key, v_wallet, v_posting.amount, post_at, void_at);
    end if;
    return v_posting;
end;
$$;

comment on function earnest.grant_reward is
    'Pays a user from the currency''s funding account. A pending grant counts once it is posted, by a call or at '
    'post_at; void_at cancels it instead. Either time makes it pending.';
