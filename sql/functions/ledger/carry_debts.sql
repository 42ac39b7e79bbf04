-- Moves what a locked anonymous holder owes to the user it came back as, and on if they were erased in turn.
create or replace function earnest_private.carry_debts(p_holder_id bigint)
returns void
language plpgsql
as $$
declare
    v_successor_id bigint := (select h.successor_id from users h where h.id = p_holder_id);
    v_debt wallet;
begin
    for v_debt in
        select d.* from user_wallets w, reopen_wallet(w.account_id) d
        where w.user_id = p_holder_id and w.balance < 0 and v_successor_id is not null
    loop
        perform lock_holders(v_successor_id);
        perform post(
            'carried_debt', 'carried_debt', gen_random_uuid()::text,
            open_wallet((select u from users u where u.id = v_successor_id), v_debt.currency), v_debt,
            -v_debt.balance, p_clawback => true
        );
    end loop;
    if found then
        perform carry_debts(v_successor_id);
    end if;
end;
$$;
