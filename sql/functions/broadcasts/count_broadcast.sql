create or replace function earnest.count_broadcast(broadcast text, out recipients bigint)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_broadcast broadcasts := find_broadcast(broadcast);
    v_now timestamptz := clock();
begin
    select count(*) into recipients from audience(v_broadcast, v_now);
end;
$$;

comment on function earnest.count_broadcast is 'How many users a broadcast would go to if it started now.';
