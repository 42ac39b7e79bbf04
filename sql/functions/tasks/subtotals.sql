-- The window of a one-time task has no end, so the worker keeps the sum of its past days. Whatever changes one of those
-- days leaves a row in arrival_queue. While that row waits, the subtotal is not believed, and the worker then drops it.

create or replace function earnest_private.total_of_days(
    p_task earnest_private.tasks,
    p_user_id bigint,
    p_from date,
    p_to date,
    p_now timestamptz
)
returns numeric
language plpgsql stable
as $$
declare
    v_kept task_subtotals;
begin
    if p_task.repeats = 'once' and p_task.archived_at is null then
        select * into v_kept from task_subtotals s
        where s.user_id = p_user_id and s.task_id = p_task.id and s.first_day >= p_from and s.last_day <= p_to
            and s.combine_sources = how_sources_combine(p_task.arrival_kind)
            and not exists (
                select from arrival_queue q
                where q.user_id = p_user_id and q.kind = p_task.arrival_kind and q.local_date <= s.last_day
                offset 0
            );
        if found then
            return total_of_days(p_task, p_user_id, p_from, v_kept.first_day - 1, p_now) + v_kept.total
                + total_of_days(p_task, p_user_id, v_kept.last_day + 1, p_to, p_now);
        end if;
    end if;
    return (
        select coalesce(sum(d.total), 0)
        from daily_sums(p_user_id, p_task.arrival_kind, p_from, p_to, p_now, p_task.measure) d
    );
end;
$$;

-- At most once a week. It leaves out the days that were past when the task was made: a transaction that could not see
-- the task yet may have changed them without a word. The caller holds the user.
create or replace function earnest_private.keep_subtotal(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_now timestamptz
)
returns void
language plpgsql
as $$
declare
    v_first date := greatest(first_day(p_task, p_user), (p_task.created_at at time zone 'UTC')::date + 2);
    v_last date := least(local_day(p_user, p_now) - 2, p_task.ends_on);
begin
    -- An older snapshot may lack a change whose row another worker has already taken from the queue.
    if v_last - v_first < 7 or current_setting('transaction_isolation') <> 'read committed' then
        return;
    end if;
    perform from task_subtotals s
    where s.user_id = p_user.id and s.task_id = p_task.id and s.first_day = v_first and s.last_day > v_last - 7
        and s.combine_sources = how_sources_combine(p_task.arrival_kind);
    if found then
        return;
    end if;

    -- The real update stops a worker whose snapshot would not show it this subtotal to drop.
    perform lock_holders(p_user.id);
    insert into task_subtotals
    select p_user.id, p_task.id, v_first, v_last, how_sources_combine(p_task.arrival_kind),
        total_of_days(p_task, p_user.id, v_first, v_last, p_now)
    on conflict (user_id, task_id) do update
    set (first_day, last_day, combine_sources, total)
        = (excluded.first_day, excluded.last_day, excluded.combine_sources, excluded.total);
end;
$$;

-- The first day that a subtotal may hold. Null if there is none.
create or replace function earnest_private.subtotals_begin_on()
returns date
language plpgsql stable
as $$
begin
    return (
        select min((t.created_at at time zone 'UTC')::date) from tasks t
        where t.arrival_kind is not null and t.repeats = 'once' and t.archived_at is null
    );
end;
$$;

-- For a change that must pay nothing: it is queued as too late for any task.
create or replace function earnest_private.doubt_subtotals(p_user_id bigint, p_kind text, p_day date)
returns void
language plpgsql
as $$
declare
    v_now timestamptz := clock();
begin
    insert into arrival_queue (user_id, kind, occurred_at, local_date, arrived_at, arrived_on, salient, available_at)
    select p_user_id, p_kind, v_now, p_day, v_now, '99999-01-01', false, v_now
    where exists (select from tasks t where t.arrival_kind = p_kind and t.repeats = 'once' and t.archived_at is null);
end;
$$;

create or replace function earnest_private.drop_doubted_subtotals(p_arrivals earnest_private.arrival_queue[])
returns void
language plpgsql
as $$
begin
    delete from task_subtotals s
    where s.user_id = any (array(select a.user_id from unnest(p_arrivals) a)) and exists (
        select from unnest(p_arrivals) a where a.user_id = s.user_id and a.local_date <= s.last_day offset 0
    );
end;
$$;
