create or replace function earnest.transfer(
    from_user text,
    to_user text,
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
    v_from users;
    v_to users;
begin
    if from_user = to_user then
        perform fail('self_transfer', from_user);
    elsif from_user < to_user collate "C" then
        v_from := lock_user(from_user);
        v_to := lock_user(to_user);
    else
        v_to := lock_user(to_user);
        v_from := lock_user(from_user);
    end if;

    return post(
        'transfer', 'caller', idempotency_key, open_wallet(v_from, currency), open_wallet(v_to, currency), amount,
        reason, reference, memo, metadata
    );
end;
$$;

comment on function earnest.transfer is 'Moves money from one user to another. The balance returned is the sender''s.';
