create or replace function earnest.get_transaction(id uuid)
returns earnest.transactions
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform find_transaction(id);
    return (select t from earnest.transactions t where t.id = get_transaction.id);
end;
$$;

comment on function earnest.get_transaction is 'One transaction, as it stands now.';
