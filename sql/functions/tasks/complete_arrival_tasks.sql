-- Pays each task whose total these arrivals may have reached, in the window that holds the sample.
-- The caller holds their users and the tasks' budgets. A budget goes to whoever arrived first.
create or replace function earnest_private.complete_arrival_tasks(p_arrivals earnest_private.arrival_queue[])
returns void
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_due record;
begin
    for v_due in
        select t as task, u as holder, w.period
        from (
            select a.user_id, t.id as task_id, period_of(t.repeats, a.local_date) as period,
                max(a.local_date) as last_day, min(a.id) as first_arrival
            from unnest(p_arrivals) a
            join tasks t on t.arrival_kind = a.kind
            where a.arrived_on - a.local_date <= t.late_days
            group by 1, 2, 3
        ) w
        join tasks t on t.id = w.task_id
        join users u on u.id = w.user_id
        where u.suspended_at is null and u.erased_at is null and w.last_day >= first_day(t, u)
            and (
                select true from task_completions c
                where c.task_id = t.id and c.user_id = any (u.id || u.former_ids) and c.period = w.period
                limit 1
            ) is null
        order by t.id, w.first_arrival
    loop
        if window_total(v_due.task, v_due.holder, v_due.period, v_now) >= (v_due.task).min_total then
            perform complete_task(v_due.task, lock_user((v_due.holder).user_ref), v_due.period, null);
        end if;
    end loop;
end;
$$;
