-- Devices' clocks run a little fast.
create or replace function earnest_private.is_ahead(p_occurred_at timestamptz, p_now timestamptz)
returns boolean
language sql stable
as $$
    select p_occurred_at > p_now + interval '5 minutes';
$$;

-- Calendar days are compared, never spans of 24 hours: a day may have 23 or 25.
create or replace function earnest_private.classify_sample(
    p_occurred_at timestamptz,
    p_local_date date,
    p_now timestamptz,
    p_today date
)
returns text
language sql stable
as $$
    select case
        when p_local_date > p_today or is_ahead(p_occurred_at, p_now) then 'future'
        when p_local_date < p_today - 1 then 'historical'
        else 'salient'
    end;
$$;
