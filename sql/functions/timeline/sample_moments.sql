-- One moment for each day, kind and task on that kind.
create or replace function earnest_private.sample_moments(
    p_user earnest_private.users,
    p_before timestamptz,
    p_limit bigint
)
returns setof earnest.moment
language plpgsql stable
as $$
declare
    v_now timestamptz := clock();
    -- A sample's day is within one of its day in UTC.
    v_last date := (p_before at time zone 'UTC')::date + 1;
    v_kind text collate "C" := '';
begin
    loop
        select s.kind into v_kind from samples s where s.user_id = p_user.id and s.kind > v_kind order by s.kind limit 1;
        exit when not found;
        return query
        select
            d.at, 'samples', v_kind collate "default", v.outcome,
            concat_ws('; ', coalesce(trim_scale(total.total), 0) || ' on ' || to_char(d.day, 'YYYY-MM-DD'), t.name || ': ' || v.why)
                collate "default",
            null::text, null::numeric, null::numeric, null::uuid,
            concat_ws(' ', 'day', to_char(d.day, 'YYYY-MM-DD'), t.id, v_kind) collate "default"
        from (
            select s.local_date as day, max(s.occurred_at) as at, min(s.arrived_on - s.local_date) as days_late
            from samples s
            where s.user_id = p_user.id and s.kind = v_kind and s.local_date <= v_last and s.retracted_at is null
            group by s.local_date
            order by s.local_date desc
            limit p_limit + 3
        ) d
        left join daily_sums(p_user.id, v_kind, d.day, d.day, v_now) total on true
        left join tasks t on t.arrival_kind = v_kind and (t.archived_at < d.at) is not true
        left join lateral verdict_on_day(t, p_user, d.day, d.days_late, v_now) v on t.id is not null;
    end loop;
end;
$$;

create or replace function earnest_private.verdict_on_day(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_day date,
    p_days_late integer,
    p_now timestamptz,
    out outcome text,
    out why text
)
language plpgsql stable strict
as $$
declare
    v_period date := period_of(p_task.repeats, p_day);
    v_total numeric;
begin
    outcome := 'not_paid';
    if p_task.id is null then
        return;
    elsif p_day < first_day(p_task, p_user) or p_day > p_task.ends_on then
        why := 'that day is outside the task''s dates';
    elsif exists (
        select from task_completions c
        where c.task_id = p_task.id and c.user_id = any (p_user.former_ids || p_user.id) and c.period = v_period
    ) then
        outcome := null;
        why := 'completed';
    else
        v_total := window_total(p_task, p_user, v_period, p_now);
        why := coalesce(
            (select m.reason from missed_rewards m where (m.user_id, m.task_id, m.period) = (p_user.id, p_task.id, v_period)),
            case when v_total < p_task.min_total then format('%s of %s', trim_scale(v_total), p_task.min_total) end,
            case when p_days_late > p_task.late_days then format('it came %s days late', p_days_late) end,
            (select 'waits for the worker' from arrival_queue q where q.user_id = p_user.id limit 1),
            'the total was reached too late, or on other terms'
        );
        if why = 'waits for the worker'
            or (v_total < p_task.min_total and local_day(p_user, p_now) < period_after(p_task.repeats, v_period)) then
            outcome := 'pending';
        end if;
    end if;
end;
$$;
