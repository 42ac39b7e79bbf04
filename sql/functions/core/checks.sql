-- Each checked_ function returns its value or refuses it. Those in SQL are inlined, and cost no call.

create or replace function earnest_private.refuse_name(p_field text, p_name text)
returns text
language plpgsql
as $$
begin
    return case
        when p_name is null then fail('missing_argument', p_field)
        when length(p_name) > 255 then fail('limit_exceeded', p_field, '255 characters')
        else fail('invalid_name', p_field, p_name)
    end;
end;
$$;

create or replace function earnest_private.checked_name(p_field text, p_name text)
returns text
language sql
as $$
    select case
        when length(p_name) <= 255 and ltrim(p_name) <> '' and p_name collate "C" !~ '[[:cntrl:]]' then p_name
        else refuse_name(p_field, p_name)
    end;
$$;

create or replace function earnest_private.checked_optional_name(p_field text, p_name text)
returns text
language sql
as $$
    select case when p_name is not null then checked_name(p_field, p_name) end;
$$;

-- For a name that a look-up did not find: one that could never exist is refused for that.
create or replace function earnest_private.refuse_unknown(p_error text, p_field text, p_name text)
returns text
language sql
as $$
    select fail(p_error, checked_name(p_field, p_name));
$$;

create or replace function earnest_private.checked_choice(p_field text, p_value text, variadic p_choices text[])
returns text
language sql
as $$
    select case
        when p_value = any (p_choices) then p_value
        else fail('invalid_argument', p_field, 'one of ' || array_to_string(p_choices, ', '), p_value)
    end;
$$;

create or replace function earnest_private.checked_range(p_field text, p_value bigint, p_min bigint, p_max bigint)
returns bigint
language sql
as $$
    select case
        when p_value between p_min and p_max then p_value
        else fail('invalid_argument', p_field, format('from %s to %s', p_min, p_max), p_value::text)::bigint
    end;
$$;

create or replace function earnest_private.checked_page_size(p_size integer)
returns bigint
language sql
as $$
    select case
        when p_size > 1000 then fail('limit_exceeded', 'page_size', '1,000 rows')::bigint
        else checked_range('page_size', coalesce(p_size, 100), 1, 1000)
    end;
$$;

-- The bounds keep a time within RFC 3339's four-digit years in every zone.
create or replace function earnest_private.checked_time(p_field text, p_time timestamptz)
returns timestamptz
language sql
as $$
    select case
        when p_time is null or p_time between '0001-01-03Z' and '9999-12-29Z' then p_time
        else fail('invalid_time', p_field, to_jsonb(p_time at time zone 'UTC') #>> '{}')::timestamptz
    end;
$$;

create or replace function earnest_private.checked_date(p_field text, p_date date)
returns date
language sql
as $$
    select case
        when p_date is null or p_date between '0001-01-03' and '9999-12-29' then p_date
        else fail('invalid_argument', p_field, 'a day of the years 1 to 9999', to_jsonb(p_date) #>> '{}')::date
    end;
$$;

create or replace function earnest_private.is_language(p_language text)
returns boolean
language sql immutable
as $$
    select p_language collate "C" ~* '^[a-z]{2,3}([-_][a-z0-9]{2,8}){0,3}$';
$$;

create or replace function earnest_private.checked_language(p_language text)
returns text
language sql
as $$
    select case
        when not is_language(p_language)
            then fail('invalid_argument', 'language', 'a tag such as en or pt-br', p_language)
        else translate(lower(p_language collate "C"), '_', '-')
    end;
$$;

create or replace function earnest_private.checked_days(p_field text, p_days integer)
returns integer
language sql
as $$
    select case when p_days is not null then checked_range(p_field, p_days, 1, 3660)::integer end;
$$;

create or replace function earnest_private.require_both_ends(p_quiet_from time, p_quiet_until time)
returns text
language sql
as $$
    select case when num_nulls(p_quiet_from, p_quiet_until) = 1
        then fail('missing_argument', 'each of quiet_from and quiet_until') end;
$$;

create or replace function earnest_private.checked_count(p_field text, p_count integer)
returns integer
language sql
as $$
    select case when p_count is not null then checked_range(p_field, p_count, 1, 2000000000)::integer end;
$$;

-- In hours and less, so that adding it does not depend on the connection's TimeZone. A day is 24 hours.
-- The seconds are checked: as an interval, "-1 year 360 days" equals zero.
create or replace function earnest_private.checked_duration(p_field text, p_duration interval)
returns interval
language sql
as $$
    select case
        when p_duration is null or extract(epoch from p_duration) between 0 and 3660 * 86400
            then make_interval(secs => extract(epoch from p_duration)::float8)
        else fail('invalid_argument', p_field, 'from 0 to 3,660 days',
            trim_scale(extract(epoch from p_duration)) || ' seconds')::interval
    end;
$$;

-- Null for no wait.
create or replace function earnest_private.checked_wait(p_field text, p_duration interval)
returns interval
language sql
as $$
    select nullif(checked_duration(p_field, p_duration), '0');
$$;

-- Free text, which may have several lines.
create or replace function earnest_private.checked_prose(p_field text, p_text text, p_length integer)
returns text
language sql
as $$
    select case
        when length(p_text) > p_length
            then fail('limit_exceeded', p_field, to_char(p_length, 'FM9,999" characters"'))
        when p_text !~ '\S' then fail('invalid_argument', p_field, 'more than blank', p_text)
        else p_text
    end;
$$;

create or replace function earnest_private.is_telegram_id(p_id jsonb)
returns boolean
language sql immutable
as $$
    select jsonb_typeof(p_id) = 'number' and p_id::text collate "C" ~ '^[1-9]\d{0,14}$|^[1-8]\d{15}$';
$$;
