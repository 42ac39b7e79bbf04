create or replace function earnest.upsert_user(
    user_ref text,
    timezone text default null,
    telegram_id bigint default null,
    joined_at timestamptz default null
)
returns earnest.users
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_timezone text := checked_timezone(timezone);
    v_joined_at timestamptz := checked_time('joined_at', joined_at);
    v_user users := lock_or_create_user(checked_name('user', user_ref), v_timezone, telegram_id);
begin
    if v_timezone is not null and v_timezone is distinct from v_user.timezone then
        perform change_timezone(v_user, v_timezone);
    end if;
    if telegram_id is not null and telegram_id is distinct from v_user.telegram_id then
        perform link_telegram(v_user.id, telegram_id);
    end if;
    if v_joined_at <> v_user.joined_at then
        update users u set joined_at = v_joined_at where u.id = v_user.id;
    end if;
    return describe_user(user_ref);
end;
$$;

comment on function earnest.upsert_user is
    'Creates a user, or changes what the call names and keeps the rest. The first time zone applies at once; after a '
    'later change, the current day still runs to its end.';

create or replace function earnest_private.change_timezone(p_user earnest_private.users, p_timezone text)
returns void
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_today date := local_day(p_user, v_now);
begin
    if p_user.timezone is null then
        update users u set timezone = p_timezone where u.id = p_user.id;
    else
        update users u
        set timezone = p_timezone,
            -- A zone that was replaced on the day it was set never dated anything.
            previous_timezone = case when v_now < u.held_until then u.previous_timezone else u.timezone end,
            timezone_changed_at = case when v_now < u.held_until then u.timezone_changed_at else v_now end,
            held_date = v_today,
            held_until = day_starts_at(p_user, v_today + 1)
        where u.id = p_user.id;
    end if;
end;
$$;
