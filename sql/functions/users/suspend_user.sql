create or replace function earnest.suspend_user(user_ref text, reason text default null)
returns earnest.users
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_reason text := checked_optional_name('reason', reason);
    v_user users := lock_user(user_ref);
begin
    update users u
    set suspended_at = coalesce(u.suspended_at, clock()), suspension_reason = coalesce(v_reason, u.suspension_reason)
    where u.id = v_user.id;
    perform audit('user.suspended', null, v_user.id, '{"suspended": false}', '{"suspended": true}')
    where v_user.suspended_at is null;
    return describe_user(user_ref);
end;
$$;

comment on function earnest.suspend_user is
    'Stops a user from earning, spending, transferring and being paid out. Their samples are still stored, a spend '
    'that was already pending can be posted, and what they were paid can be taken back.';
