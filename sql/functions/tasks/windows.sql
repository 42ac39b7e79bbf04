-- A task pays a user in windows of their local days. A window is named by its first day: its period.

create or replace function earnest_private.period_of(p_repeats text, p_day date)
returns date
language sql immutable
as $$
    select case p_repeats
        when 'daily' then p_day
        when 'weekly' then date_trunc('week', p_day::timestamp)::date
        when 'monthly' then date_trunc('month', p_day::timestamp)::date
        else '-infinity'
    end;
$$;

create or replace function earnest_private.period_after(p_repeats text, p_period date)
returns date
language sql immutable
as $$
    select case p_repeats
        when 'daily' then p_period + 1
        when 'weekly' then p_period + 7
        when 'monthly' then (p_period + interval '1 month')::date
        else 'infinity'
    end;
$$;

create or replace function earnest_private.window_ends_at(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_period date
)
returns timestamptz
language plpgsql stable
as $$
declare
    v_next date := period_after(p_task.repeats, p_period);
begin
    return day_starts_at(p_user, v_next);
end;
$$;

create or replace function earnest_private.first_day(p_task earnest_private.tasks, p_user earnest_private.users)
returns date
language sql immutable
as $$
    select coalesce(p_task.starts_on, local_day(p_user, p_task.created_at));
$$;

create or replace function earnest_private.counts_from(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_period date
)
returns date
language sql immutable
as $$
    select greatest(p_period, first_day(p_task, p_user));
$$;

create or replace function earnest_private.counts_until(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_period date,
    p_now timestamptz
)
returns date
language sql immutable
as $$
    select least(period_after(p_task.repeats, p_period) - 1, local_day(p_user, p_now), p_task.ends_on);
$$;

create or replace function earnest_private.window_total(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_period date,
    p_now timestamptz
)
returns numeric
language plpgsql stable
as $$
begin
    return total_of_days(
        p_task, p_user.id, counts_from(p_task, p_user, p_period), counts_until(p_task, p_user, p_period, p_now), p_now
    );
end;
$$;
