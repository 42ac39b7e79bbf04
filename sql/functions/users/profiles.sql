-- A user with no row has the defaults.
create or replace function earnest_private.profile_of(p_user_id bigint)
returns earnest_private.profiles
language plpgsql stable
as $$
declare
    v_profile profiles := (select p from profiles p where p.user_id = p_user_id);
begin
    v_profile.user_id := p_user_id;
    v_profile.muted := v_profile.muted is true;
    return v_profile;
end;
$$;

-- When the quiet hours that hold this moment end. Null outside them.
create or replace function earnest_private.quiet_until(p_user earnest_private.users, p_now timestamptz)
returns timestamptz
language plpgsql stable
as $$
declare
    v_profile profiles := profile_of(p_user.id);
    v_settings settings := current_settings();
    v_from time := coalesce(v_profile.quiet_from, v_settings.quiet_from);
    v_until time := coalesce(v_profile.quiet_until, v_settings.quiet_until);
    v_zone text := coalesce(p_user.timezone, 'UTC');
    v_local timestamp;
    v_time time;
begin
    v_local := p_now at time zone v_zone;
    v_time := v_local::time;
    if (v_from <= v_time and v_time < v_until) or (v_from > v_until and (v_time >= v_from or v_time < v_until)) then
        return (v_local::date + (v_time >= v_until)::integer + v_until) at time zone v_zone;
    end if;
    return null;
exception when invalid_parameter_value then
    -- A zone that the server's tzdata no longer has. Raising would stop the sender at this message, for everyone.
    return null;
end;
$$;
