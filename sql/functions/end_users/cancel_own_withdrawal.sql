create or replace function earnest.cancel_own_withdrawal(user_ref text, id uuid)
returns earnest.withdrawals
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    if (find_withdrawal(id)).user_id <> (find_user(user_ref)).id then
        perform fail('unknown_withdrawal', id::text);
    end if;
    return earnest.cancel_withdrawal(id);
end;
$$;

comment on function earnest.cancel_own_withdrawal is 'cancel_withdrawal for a user''s own request: only one of theirs.';
