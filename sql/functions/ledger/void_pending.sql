create or replace function earnest.void_pending(id uuid)
returns earnest.posting
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    return settle_pending(lock_transaction(id), 'voided');
end;
$$;

comment on function earnest.void_pending is 'Cancels a pending grant or spend. No balance changes.';
