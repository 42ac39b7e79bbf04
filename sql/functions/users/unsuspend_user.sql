create or replace function earnest.unsuspend_user(user_ref text)
returns earnest.users
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := lock_user(user_ref);
begin
    update users u set suspended_at = null, suspension_reason = null where u.id = v_user.id;
    perform audit('user.unsuspended', null, v_user.id, '{"suspended": true}', '{"suspended": false}')
    where v_user.suspended_at is not null;
    return describe_user(user_ref);
end;
$$;

comment on function earnest.unsuspend_user is 'Lifts a suspension. Rewards that were missed meanwhile are not made up.';
