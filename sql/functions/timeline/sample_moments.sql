-- One moment for each day and kind, with what the tasks on that kind made of it.
create or replace function earnest_private.sample_moments(
    p_user earnest_private.users,
    p_page earnest_private.timeline_page
)
returns setof earnest.moment
language plpgsql stable
as $$
declare
    v_now timestamptz := clock();
    v_kind text collate "C" := '';
begin
    loop
        select s.kind into v_kind from samples s where s.user_id = p_user.id and s.kind > v_kind
        order by s.kind limit 1;
        exit when not found;
        return query
        select
            d.at, 'samples', v_kind collate "default", v.outcome,
            concat_ws('; ', coalesce(trim_scale(total.total), 0) || ' on ' || to_char(d.day, 'YYYY-MM-DD'), v.why)
                collate "default",
            null::text, null::numeric, null::numeric, null::uuid,
            concat_ws(' ', 'day', to_char(d.day, 'YYYY-MM-DD'), md5(v_kind)) collate "default"
        from sample_days(p_user.id, v_kind, p_page) d
        left join daily_sums(p_user.id, v_kind, d.day, d.day, v_now) total on true
        cross join lateral (
            -- "pending" sorts after "not_paid".
            select max(v.outcome) as outcome, string_agg(t.name || ': ' || v.why, '; ' order by t.name) as why
            from tasks t, verdict_on_day(t, p_user, d.day, d.days_late, v_now) v
            where t.arrival_kind = v_kind and (t.archived_at < d.at) is not true
                and (t.created_at <= d.arrived_at or d.day >= first_day(t, p_user))
        ) v;
    end loop;
end;
$$;

-- Days are read by date and shown by time, so a few more are read than a page holds. A revision can move a sample's
-- time anywhere, so the moment is kept within the hours that its day has in some zone.
create or replace function earnest_private.sample_days(
    p_user_id bigint,
    p_kind text,
    p_page earnest_private.timeline_page
)
returns table (day date, at timestamptz, arrived_at timestamptz, days_late integer)
language plpgsql stable
as $$
begin
    day := (p_page.before at time zone 'UTC')::date + 2;
    for n in 1..p_page.size + 6 loop
        select s.local_date into day from samples s
        where s.user_id = p_user_id and s.kind = p_kind and s.local_date < day and s.retracted_at is null
        order by s.local_date desc limit 1;
        exit when not found;
        select
            least(
                greatest(max(s.occurred_at), (day - interval '14 hours') at time zone 'UTC'),
                (day + interval '36 hours') at time zone 'UTC'
            ),
            max(s.arrived_at), max(s.arrived_on) - day
        into at, arrived_at, days_late
        from samples s
        where s.user_id = p_user_id and s.kind = p_kind and s.local_date = day and s.retracted_at is null;
        return next;
    end loop;
end;
$$;

-- Null where it would repeat itself: a window of several days is judged on its last that has samples, and a task is
-- not spoken of more than a week outside its dates.
create or replace function earnest_private.verdict_on_day(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_day date,
    p_days_late integer,
    p_now timestamptz,
    out outcome text,
    out why text
)
language plpgsql stable
as $$
declare
    v_period date := period_of(p_task.repeats, p_day);
    v_last date := least(period_after(p_task.repeats, v_period) - 1, p_task.ends_on);
    v_first date := first_day(p_task, p_user);
    v_completed_at timestamptz;
    v_total numeric;
begin
    if p_day < v_first or p_day > p_task.ends_on then
        select 'not_paid', objection_in_words(case when p_day < v_first then 'not_started' else 'ended' end)
        into outcome, why
        where p_day >= v_first - 7 and (p_day > p_task.ends_on + 7) is not true;
        return;
    end if;

    select c.completed_at into v_completed_at from task_completions c
    where c.task_id = p_task.id and c.user_id = any (p_user.former_ids || p_user.id) and c.period = v_period;
    if found then
        why := case when p_task.repeats = 'daily' or local_day(p_user, v_completed_at) = p_day then 'completed' end;
        return;
    elsif exists (
        select from samples s
        where s.user_id = p_user.id and s.kind = p_task.arrival_kind and s.local_date > p_day and s.local_date <= v_last
            and s.retracted_at is null
    ) then
        return;
    end if;

    v_total := window_total(p_task, p_user, v_period, p_now);
    if v_total < p_task.min_total then
        outcome := case
            when local_day(p_user, p_now) <= v_last and p_task.archived_at is null then 'pending' else 'not_paid' end;
        why := format('reached %s of %s', trim_scale(v_total), trim_scale(p_task.min_total));
    elsif exists (
        select from arrival_queue q
        where q.user_id = p_user.id and q.kind = p_task.arrival_kind and q.local_date between v_period and v_last
    ) then
        outcome := 'pending';
        why := 'waits for the worker';
    else
        outcome := 'not_paid';
        why := coalesce(
            (
                select objection_in_words(m.reason) from missed_rewards m
                where m.user_id = p_user.id and m.task_id = p_task.id and m.period = v_period
            ),
            case when p_days_late > p_task.late_days then format('a sample came %s days late', p_days_late) end,
            'the total was reached too late, or before the task had these terms'
        );
    end if;
end;
$$;
