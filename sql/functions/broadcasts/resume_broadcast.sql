create or replace function earnest.resume_broadcast(broadcast text)
returns earnest.broadcasts
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_has_begun boolean := (find_broadcast(broadcast)).last_user_id is not null;
begin
    return move_broadcast(broadcast, case when v_has_begun then 'sending' else 'scheduled' end, 'paused');
end;
$$;

comment on function earnest.resume_broadcast is 'Lets a paused broadcast go on where it stopped.';
