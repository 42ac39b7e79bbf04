create or replace function earnest.start_broadcast(broadcast text, send_at timestamptz default null)
returns earnest.broadcasts
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_send_at timestamptz := coalesce(checked_time('send_at', send_at), clock());
begin
    perform move_broadcast(broadcast, 'scheduled', 'draft');
    update broadcasts b set send_at = v_send_at where b.name = broadcast;
    return earnest.get_broadcast(broadcast);
end;
$$;

comment on function earnest.start_broadcast is
    'Has the worker send a broadcast now, or from send_at. Until then, another call changes the time.';
