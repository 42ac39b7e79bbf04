create or replace function earnest.cancel_broadcast(broadcast text)
returns earnest.broadcasts
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    return move_broadcast(broadcast, 'cancelled', 'draft', 'scheduled', 'sending', 'paused');
end;
$$;

comment on function earnest.cancel_broadcast is
    'Ends a broadcast for good. Those who have not had it count as dropped.';
