-- Moves what a locked anonymous holder owes to the user it came back as, and on if they were erased in turn.
-- What the holder receives afterwards, such as a refund, goes the same way until it has made up for those debts.
create or replace function earnest_private.carry_debts(p_holder_id bigint)
returns void
language plpgsql
as $$
declare
    v_successor_id bigint := (select h.successor_id from users h where h.id = p_holder_id);
    v_held wallet;
    v_heir wallet;
    v_owed numeric;
begin
    if v_successor_id is null then
        return;
    end if;

    perform lock_holders(v_successor_id);
    for v_held in select w.* from wallet_accounts a, reopen_wallet(a.id) w where a.user_id = p_holder_id loop
        select -least(v_held.balance, coalesce(sum(e.amount), 0)) into v_owed
        from ledger_entries e
        join ledger_transactions t on t.id = e.transaction_id
        where e.account_id = v_held.account_id and t.kind = 'carried_debt'
            and v_successor_id = (
                select a.user_id from wallet_accounts a
                where a.id = case when e.amount > 0 then t.from_account_id else t.to_account_id end
            );
        continue when v_owed = 0;

        v_heir := open_wallet((select u from users u where u.id = v_successor_id), v_held.currency);
        perform post(
            'carried_debt', 'carried_debt', gen_random_uuid()::text,
            case when v_owed > 0 then v_heir else v_held end, case when v_owed > 0 then v_held else v_heir end,
            abs(v_owed), p_clawback => true
        );
    end loop;
    perform carry_debts(v_successor_id);
end;
$$;

-- Everyone that carry_debts() may reach from these users. They must all be locked at once, to keep the lock order.
create or replace function earnest_private.with_successors(p_user_ids bigint[])
returns bigint[]
language plpgsql stable
as $$
begin
    return array(
        with recursive chain (id) as (
            select unnest(p_user_ids)
            union all
            select (select u.successor_id from users u where u.id = c.id) from chain c where c.id is not null
        )
        select c.id from chain c where c.id is not null
    );
end;
$$;

-- Starts again if one of them has come back during the wait, since that user is earlier in the lock order.
create or replace function earnest_private.lock_with_successors(p_user_ids bigint[])
returns void
language plpgsql
as $$
declare
    v_ids bigint[] := with_successors(p_user_ids);
begin
    perform lock_in_order(v_ids);
    if not with_successors(p_user_ids) <@ v_ids then
        raise no_data_found;
    end if;
exception when no_data_found then
    perform lock_with_successors(p_user_ids);
end;
$$;
