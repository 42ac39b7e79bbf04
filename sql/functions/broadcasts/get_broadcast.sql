create or replace function earnest.get_broadcast(broadcast text)
returns earnest.broadcasts
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform find_broadcast(broadcast);
    return (select b from earnest.broadcasts b where b.broadcast = get_broadcast.broadcast);
end;
$$;

comment on function earnest.get_broadcast is 'One broadcast, with its live progress.';
