create or replace function earnest.post_pending(id uuid)
returns earnest.posting
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    return settle_pending(lock_transaction(id), 'posted');
end;
$$;

comment on function earnest.post_pending is
    'Posts a pending grant, spend or reward, less its refunds. Its entries are dated now.';
