create or replace view earnest.users as
select
    u.user_ref,
    coalesce(u.timezone, 'UTC') as timezone,
    u.telegram_id,
    u.joined_at,
    u.suspended_at,
    u.suspension_reason,
    p.display_name,
    p.language,
    p.muted is true as muted,
    p.quiet_from,
    p.quiet_until,
    c.unreachable_reason
from earnest_private.users u
-- The offsets keep a plan that was made on a few profiles or chats from reading them all.
left join lateral (select * from earnest_private.profiles p where p.user_id = u.id offset 0) p on true
left join lateral (select * from earnest_private.telegram_chats c where c.user_id = u.id offset 0) c on true
where u.user_ref is not null;

comment on view earnest.users is
    'Every user who has not been erased. unreachable_reason says why the bot cannot write to them.';

create or replace function earnest_private.describe_user(p_user_ref text)
returns earnest.users
language sql stable
as $$
    select * from earnest.users u where u.user_ref = p_user_ref;
$$;

-- For reads. A write calls lock_user().
create or replace function earnest_private.find_user(p_user_ref text)
returns earnest_private.users
language plpgsql stable
as $$
declare
    v_user users;
begin
    select * into v_user from users u where u.user_ref = p_user_ref;
    if not found then
        perform refuse_unknown('unknown_user', 'user', p_user_ref);
    end if;
    return v_user;
end;
$$;
