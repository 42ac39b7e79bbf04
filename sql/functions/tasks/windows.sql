-- A task pays a user once in each window of their local days. A window is named by its first day: its period.

create or replace function earnest_private.period_of(p_repeats text, p_day date)
returns date
language sql immutable
as $$
    select case p_repeats
        when 'once' then '-infinity'
        when 'daily' then p_day
        when 'weekly' then date_trunc('week', p_day::timestamp)::date
        when 'monthly' then date_trunc('month', p_day::timestamp)::date
    end;
$$;

create or replace function earnest_private.period_after(p_repeats text, p_period date)
returns date
language sql immutable
as $$
    select case p_repeats
        when 'once' then 'infinity'
        when 'daily' then p_period + 1
        when 'weekly' then p_period + 7
        when 'monthly' then (p_period + interval '1 month')::date
    end;
$$;

create or replace function earnest_private.first_day(p_task earnest_private.tasks, p_user earnest_private.users)
returns date
language sql immutable
as $$
    select coalesce(p_task.starts_on, local_day(p_user, p_task.created_at));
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
declare
    v_from date := greatest(p_period, first_day(p_task, p_user));
    v_to date := least(period_after(p_task.repeats, p_period) - 1, local_day(p_user, p_now));
begin
    return (select coalesce(sum(d.total), 0) from daily_sums(p_user.id, p_task.arrival_kind, v_from, v_to, p_now) d);
end;
$$;

-- The completion, if any, that keeps the user from being paid for that period. Where asking is enough to be paid, it
-- may be of a later period, or of an earlier one whose window has not ended: the user may since have been given their
-- first zone, or have been erased and come back. A task on arrivals needs no such care, as a sample counts on one day.
create or replace function earnest_private.standing_completion(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_period date,
    p_now timestamptz
)
returns earnest_private.task_completions
language plpgsql stable
as $$
declare
    v_user_id bigint;
    v_last task_completions;
begin
    foreach v_user_id in array p_user.id || p_user.former_ids loop
        select * into v_last from task_completions c
        where c.task_id = p_task.id and c.user_id = v_user_id
            and c.period <= case when p_task.arrival_kind is null then 'infinity' else p_period end
        order by c.period desc
        limit 1;
        if v_last.period >= p_period or (v_last.window_ends_at > p_now and p_task.arrival_kind is null) then
            return v_last;
        end if;
    end loop;
    return null;
end;
$$;

-- Null for never.
create or replace function earnest_private.opens_again_at(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_completion earnest_private.task_completions
)
returns timestamptz
language sql stable
as $$
    select nullif(greatest(
        p_completion.window_ends_at, day_starts_at(p_user, period_after(p_task.repeats, p_completion.period))
    ), 'infinity');
$$;
