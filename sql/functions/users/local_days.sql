-- A change of zone holds the day it was made on until that day would have ended. So travelling east opens no day
-- early, and travelling west reopens none.
create or replace function earnest_private.local_day(p_user earnest_private.users, p_time timestamptz)
returns date
language sql immutable
as $$
    select case
        when p_time < p_user.timezone_changed_at
            then least(p_user.held_date, (p_time at time zone p_user.previous_timezone)::date)
        when p_time < p_user.held_until then p_user.held_date
        else greatest(p_user.held_date, (p_time at time zone coalesce(p_user.timezone, 'UTC'))::date)
    end;
$$;

-- A change of clocks may skip or repeat midnight, or the moment before it. The server then errs late, so the earlier
-- reading is the true one.
create or replace function earnest_private.midnight(p_day date, p_timezone text)
returns timestamptz
language sql stable
as $$
    select least(
        p_day::timestamp at time zone p_timezone,
        (p_day - interval '1 second') at time zone p_timezone + interval '1 second'
    );
$$;

create or replace function earnest_private.day_starts_at(p_user earnest_private.users, p_day date)
returns timestamptz
language sql stable
as $$
    select case
        when p_day <= p_user.held_date then least(p_user.timezone_changed_at, midnight(p_day, p_user.previous_timezone))
        else greatest(p_user.held_until, midnight(p_day, coalesce(p_user.timezone, 'UTC')))
    end;
$$;

-- Setting the zone is the quick way to its canonical spelling: pg_timezone_names reads a thousand files.
-- The pattern keeps out what the server also takes: abbreviations, and POSIX offsets with their reversed sign.
create or replace function earnest_private.checked_timezone(p_timezone text)
returns text
language plpgsql strict set timezone = 'UTC'
as $$
begin
    if p_timezone collate "C" ~* '^(?!posix|localtime|factory)(UTC|GMT|[a-z]{4,}|[a-z]+(/[a-z_-]+){1,2})$'
        or p_timezone collate "C" ~* '^Etc/GMT([+-][0-9]|\+1[0-2]|-1[0-4])$' then
        return set_config('timezone', p_timezone, true);
    end if;
    return fail('invalid_timezone', p_timezone);
exception when invalid_parameter_value then
    return fail('invalid_timezone', p_timezone);
end;
$$;
