-- Whether rows that others commit from now on stay hidden from this transaction.
create or replace function earnest_private.has_fixed_snapshot()
returns boolean
language sql stable
as $$
    select current_setting('transaction_isolation') in ('repeatable read', 'serializable');
$$;
