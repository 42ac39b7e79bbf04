create or replace function earnest.get_destination(user_ref text, out destination text, out saved_at timestamptz)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
begin
    select d.masked, d.created_at into destination, saved_at
    from payout_destinations d where d.user_id = v_user.id and d.replaced_at is null;
end;
$$;

comment on function earnest.get_destination is 'A user''s saved destination, masked. Null if they have none.';
