-- Pays each task whose total these arrivals may have reached, in the window that holds the sample.
-- The caller holds their users. A budget goes to whoever arrived first.
create or replace function earnest_private.complete_arrival_tasks(p_arrivals earnest_private.arrival_queue[])
returns void
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_due record;
    v_standing task_standing;
begin
    perform drop_doubted_subtotals(p_arrivals);
    for v_due in
        select t as task, u as holder, w.last_day
        from (
            select a.user_id, t.id as task_id, period_of(t.repeats, a.local_date) as period,
                max(a.local_date) as last_day, min(a.id) as first_arrival
            from unnest(p_arrivals) a
            join tasks t on t.arrival_kind = a.kind
            where a.arrived_on - a.local_date <= t.late_days and (a.local_date > t.ends_on) is not true
            group by 1, 2, 3
        ) w
        join tasks t on t.id = w.task_id
        join users u on u.id = w.user_id
        where u.erased_at is null and w.last_day >= first_day(t, u) and case
            -- standing() would say so too, but only after the samples had been added up.
            when exists (
                select from task_completions c where c.task_id = t.id and c.user_id = u.id and c.period = w.period
                offset 0
            ) then false
            when t.repeats = 'once' then true
            -- As window_total(), which takes far longer to start for each row than to run.
            else t.min_total <= (
                select coalesce(sum(d.total), 0)
                from daily_sums(
                    u.id, t.arrival_kind, counts_from(t, u, w.period), counts_until(t, u, w.period, v_now), v_now,
                    t.measure
                ) d
            )
        end
        order by t.id, w.first_arrival
    loop
        if (v_due.holder).former_ids <> '{}' and not try_lock_past(v_due.holder) then
            perform recheck_total(v_due.task, (v_due.holder).id, v_due.last_day, v_now + '1 second');
            continue;
        end if;
        v_standing := standing(v_due.task, v_due.holder, v_due.last_day, v_now);
        continue when v_standing.turns > 0 or v_standing.state in ('archived', 'not_started', 'ended');
        if (v_due.task).repeats = 'once' then
            perform keep_subtotal(v_due.task, v_due.holder, v_now);
            continue when window_total(v_due.task, v_due.holder, v_standing.period, v_now) < (v_due.task).min_total;
        end if;

        if (v_due.holder).suspended_at is not null or v_standing.state <> 'open' then
            perform note_missed(v_due.task, (v_due.holder).id, v_standing.period, case v_standing.state
                when 'open' then 'suspended' when 'completed' then 'max_per_user' else v_standing.state
            end);
        elsif try_sharing_limits((v_due.task).id)
            and try_holding_pool((v_due.task).budget_id) and try_holding_pool((v_due.task).stock_id) then
            perform complete_total(v_due.task, lock_user((v_due.holder).user_ref), v_standing, v_now);
        else
            -- Waiting for the budget would hold up every user of the batch.
            perform recheck_total(v_due.task, (v_due.holder).id, v_due.last_day, v_now + '1 second');
        end if;
    end loop;
end;
$$;

-- The freezes that keep the user's streak right now are set aside meanwhile. A late day could otherwise spend them
-- on an older gap, and reporting it would end the streak.
create or replace function earnest_private.complete_total(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_standing earnest_private.task_standing,
    p_now timestamptz
)
returns void
language plpgsql
as $$
declare
    v_today date := local_day(p_user, p_now);
    v_last task_completions;
begin
    if p_standing.is_late then
        select * into v_last from last_completion(p_task.id, p_user.id, 'infinity');
        perform use_freezes(p_user, v_last, v_today) where current_streak(p_user, v_last, v_today) > 0;
    end if;
    if (complete_task(p_task, p_user, p_standing, null, null)).id is null then
        perform note_missed(p_task, p_user.id, p_standing.period, coalesce(shortage(p_task), 'budget_exhausted'));
    end if;
    if p_standing.is_late then
        update streak_freezes f set used_on = null
        where f.user_id = p_user.id and f.task_id = p_task.id and f.used_on > v_last.period;
    end if;
end;
$$;

-- Nobody is there to be refused, so the reason is kept for whoever asks later.
create or replace function earnest_private.note_missed(
    p_task earnest_private.tasks,
    p_user_id bigint,
    p_period date,
    p_reason text
)
returns void
language sql
as $$
    insert into missed_rewards as m values (p_user_id, p_task.id, p_period, p_reason)
    on conflict (user_id, task_id, period) do update set reason = excluded.reason where m.reason <> excluded.reason;
$$;

-- Has the worker look at a user's total as if a sample of that day had come in time.
create or replace function earnest_private.recheck_total(
    p_task earnest_private.tasks,
    p_user_id bigint,
    p_day date,
    p_at timestamptz
)
returns void
language sql
as $$
    insert into arrival_queue (user_id, kind, occurred_at, local_date, arrived_at, arrived_on, salient, available_at)
    values (p_user_id, p_task.arrival_kind, p_at, p_day, p_at, p_day, false, p_at);
$$;

-- The next task of a quest may have had its total all along.
create or replace function earnest_private.recheck_unlocked_tasks(
    p_task earnest_private.tasks,
    p_user earnest_private.users
)
returns void
language plpgsql
as $$
declare
    v_now timestamptz := clock();
begin
    perform recheck_total(t, p_user.id, local_day(p_user, v_now), v_now)
    from tasks t where t.arrival_kind is not null and p_task.id = any (t.required_ids);
end;
$$;
