create or replace function earnest.resume_broadcast(broadcast text)
returns earnest.broadcasts
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    return move_broadcast(broadcast, case when (find_broadcast(broadcast)).last_user_id is null then 'scheduled' else 'sending' end, 'paused');
end;
$$;

comment on function earnest.resume_broadcast is 'Lets a paused broadcast go on where it stopped.';
