-- A payment with no pool locks no row for which the edit that adds one could wait, and a share of the task's own row
-- would cost every claim a multixact. So they meet on an advisory lock. p_owner is a task's id, or 0 for referrals.

-- The payer reads its pools anew after this. A fixed snapshot would show the old ones, so there it returns true: the
-- payer must also take a key share of the row, which fails if such an edit has been made since.
create or replace function earnest_private.share_limits(p_owner integer)
returns boolean
language sql
as $$
    select pg_advisory_xact_lock_shared(hashtext('earnest limits'), p_owner) is not null and has_fixed_snapshot();
$$;

-- For steps. False if it would have to wait.
create or replace function earnest_private.try_sharing_limits(p_owner integer)
returns boolean
language sql
as $$
    select pg_try_advisory_xact_lock_shared(hashtext('earnest limits'), p_owner);
$$;

-- The editor counts what was paid after this, and locks the row for update. New payments wait, so it soon gives up.
create or replace function earnest_private.await_payments(p_owner integer)
returns void
language plpgsql set lock_timeout = '2s'
as $$
begin
    if has_fixed_snapshot() then
        perform fail('payments_under_way', 'this transaction''s snapshot may miss the last of them');
    end if;
    perform pg_advisory_xact_lock(hashtext('earnest limits'), p_owner);
exception when lock_not_available then
    perform fail('payments_under_way', 'a transaction that made one is still open');
end;
$$;
