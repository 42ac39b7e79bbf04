create or replace function earnest.pause_broadcast(broadcast text)
returns earnest.broadcasts
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    return move_broadcast(broadcast, 'paused', 'scheduled', 'sending');
end;
$$;

comment on function earnest.pause_broadcast is 'Stops a broadcast after the messages that are on their way.';
