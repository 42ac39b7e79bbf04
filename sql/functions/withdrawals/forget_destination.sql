create or replace function earnest.forget_destination(user_ref text, out forgotten boolean)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := lock_user(user_ref);
begin
    update payout_destinations d set replaced_at = clock() where d.user_id = v_user.id and d.replaced_at is null;
    forgotten := found;
end;
$$;

comment on function earnest.forget_destination is
    'Leaves a user with no saved destination. Quotes and withdrawals keep the one they were made with.';
