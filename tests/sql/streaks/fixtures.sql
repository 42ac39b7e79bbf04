-- "current/longest", and the freezes held if there are any.
create function tests.streak_of(p_user_ref text, p_task text)
returns text
language sql
as $$
    select concat_ws(' +', s.current_days || '/' || s.longest_days, nullif(s.freezes, 0))
    from earnest.streaks(p_user_ref) s where s.task = p_task;
$$;

-- Noon in UTC, on that day of June 2026.
create function tests.noon(day integer)
returns timestamptz
language sql
as $$
    select timestamptz '2026-06-01T12:00Z' + (day - 1) * interval '24 hours';
$$;

-- The user claims on each of those days. The result is their streak after the last.
create function tests.claim_on(user_ref text, task text, variadic days integer[])
returns text
language plpgsql
as $$
begin
    perform tests.claim(user_ref, task, tests.noon(d)) from unnest(days) d;
    return tests.streak_of(user_ref, task);
end;
$$;

create function tests.bonuses_paid(p_user_ref text)
returns numeric
language sql
as $$
    select coalesce(sum(t.amount), 0) from earnest.transactions t
    where t.to_user = p_user_ref and t.kind = 'streak_bonus';
$$;
