create or replace function earnest.test_broadcast(broadcast text, user_ref text)
returns earnest.queued_message
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform find_broadcast(broadcast);
    return earnest.send_message(
        user_ref, render('broadcast:' || broadcast, profile_of((find_user(user_ref)).id)), gen_random_uuid()::text,
        html => true
    );
end;
$$;

comment on function earnest.test_broadcast is
    'Sends a broadcast''s text to one user now, whatever its segment and state.';
