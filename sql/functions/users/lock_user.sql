-- Every function keeps the lock order in docs/architecture.md.

-- A real update, because a row lock alone lets a REPEATABLE READ rival go on with its stale snapshot.
-- Once per transaction, because each further row version would slow the next call.
create or replace function earnest_private.lock_user(p_user_ref text)
returns earnest_private.users
language plpgsql
as $$
declare
    v_user users;
begin
    update users u
    set locked_by = pg_current_xact_id(), locked_at = now()
    where u.user_ref = p_user_ref and not is_held(u)
    returning * into v_user;
    if found then
        return v_user;
    end if;

    v_user := find_user(p_user_ref);
    if is_held(v_user) then
        return v_user;
    end if;
    -- A rival created the user after the update had looked.
    return lock_user(p_user_ref);
end;
$$;

-- Whether this transaction has locked the user. The time tells it from one with the same id in the cluster that a dump
-- came from.
create or replace function earnest_private.is_held(p_user earnest_private.users)
returns boolean
language sql stable
as $$
    select (p_user.locked_at = now() and p_user.locked_by = pg_current_xact_id()) is true;
$$;

-- Those of the names that are users.
create or replace function earnest_private.lock_users(p_user_refs text[])
returns void
language plpgsql
as $$
begin
    perform lock_holders(variadic array(select u.id from users u where u.user_ref = any (p_user_refs)));
end;
$$;

-- By id, which also reaches anonymous holders. An erasure moves its user later in the order, and an update that waited
-- for it keeps its lock on the row that it then passes over. Only a rollback gives that lock up.
create or replace function earnest_private.lock_holders(variadic p_ids bigint[])
returns void
language plpgsql
as $$
begin
    -- One lock has no order, so its caller is spared the subtransaction.
    if cardinality(p_ids) = 1 then
        update users u set locked_by = pg_current_xact_id(), locked_at = now()
        where u.id = any (p_ids) and not is_held(u);
        return;
    end if;
    begin
        perform lock_in_order(p_ids);
    exception when no_data_found then
        perform lock_holders(variadic p_ids);
    end;
end;
$$;

-- Raises no_data_found if one is erased meanwhile. Catch that with no other subtransaction between: who waits for one
-- that has committed goes on to wait for the whole transaction, whatever is rolled back later.
create or replace function earnest_private.lock_in_order(p_ids bigint[])
returns void
language plpgsql
as $$
begin
    -- Stops at the first who had a name before the wait, and has none now. Without the ||, a plan may walk all names.
    perform from (
        select u.id, u.user_ref from users u where u.id = any (p_ids) and not is_held(u)
        order by u.user_ref || '', u.id
        offset 0 for no key update
    ) locked
    where locked.user_ref is null and (select b.user_ref from users b where b.id = locked.id) is not null
    limit 1;
    if found then
        raise no_data_found;
    end if;
    update users u set locked_by = pg_current_xact_id(), locked_at = now() where u.id = any (p_ids) and not is_held(u);
end;
$$;

-- For steps. False, without waiting, if any of them is busy.
create or replace function earnest_private.try_lock_holders(variadic p_ids bigint[])
returns boolean
language plpgsql
as $$
begin
    if cardinality(p_ids) > (
        select count(*) from (select from users u where u.id = any (p_ids) for no key update skip locked) held
    ) then
        return false;
    end if;
    perform lock_holders(variadic p_ids);
    return true;
end;
$$;
