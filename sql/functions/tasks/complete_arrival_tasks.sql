-- Pays each task whose total these arrivals may have reached, in the window that holds the sample.
-- The caller holds their users. A budget goes to whoever arrived first.
create or replace function earnest_private.complete_arrival_tasks(p_arrivals earnest_private.arrival_queue[])
returns void
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_due record;
begin
    for v_due in
        select t as task, u as holder, w.period, w.last_arrival
        from (
            select a.user_id, t.id as task_id, period_of(t.repeats, a.local_date) as period,
                max(a.local_date) as last_day, min(a.id) as first_arrival,
                (array_agg(a.id order by a.local_date desc))[1] as last_arrival
            from unnest(p_arrivals) a
            join tasks t on t.arrival_kind = a.kind
            where a.arrived_on - a.local_date <= t.late_days
            group by 1, 2, 3
        ) w
        join tasks t on t.id = w.task_id
        join users u on u.id = w.user_id
        where u.suspended_at is null and u.erased_at is null and w.last_day >= first_day(t, u)
        order by t.id, w.first_arrival
    loop
        continue when (standing_completion(v_due.task, v_due.holder, v_due.period, v_now)).attempt_id is not null
            or window_total(v_due.task, v_due.holder, v_due.period, v_now) < (v_due.task).min_total;

        if (v_due.task).budget is null or try_holding_budget((v_due.task).id) then
            perform complete_task(v_due.task, lock_user((v_due.holder).user_ref), v_due.period, null);
        else
            -- Waiting for the budget would hold up every user of the batch, so this reward is looked at again shortly.
            insert into arrival_queue (
                user_id, kind, occurred_at, local_date, arrived_at, arrived_on, salient, available_at
            )
            select a.user_id, a.kind, a.occurred_at, a.local_date, a.arrived_at, a.arrived_on, false, v_now + '1 second'
            from unnest(p_arrivals) a where a.id = v_due.last_arrival;
        end if;
    end loop;
end;
$$;
