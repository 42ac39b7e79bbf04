create or replace trigger append_only
before update or delete or truncate on earnest_private.ledger_entries
for each statement execute function earnest_private.refuse_rewrite();

create or replace trigger append_only
before delete or truncate on earnest_private.ledger_transactions
for each statement execute function earnest_private.refuse_rewrite();

create or replace trigger append_only
before update or delete or truncate on earnest_private.currencies
for each statement execute function earnest_private.refuse_rewrite();

create or replace trigger append_only
before update of id, kind, user_id, currency_id, currency, decimals or delete or truncate
on earnest_private.wallet_accounts
for each statement execute function earnest_private.refuse_rewrite();

create or replace function earnest_private.require_state_moves_on()
returns trigger
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_allowed ledger_transactions := old;
begin
    v_allowed.state := new.state;
    if old.state = 'pending' and new.state = 'posted' then
        v_allowed.posted_at := new.posted_at;
    elsif old.state = 'pending' and new.state = 'voided' then
        v_allowed.voided_at := new.voided_at;
    elsif not (old.state = 'posted' and new.state = 'reversed') then
        v_allowed := null;
    end if;

    if new is distinct from v_allowed then
        perform fail('append_only', tg_op, tg_table_name);
    end if;
    return new;
end;
$$;

create or replace trigger state_moves_on
before update on earnest_private.ledger_transactions
for each row execute function earnest_private.require_state_moves_on();
