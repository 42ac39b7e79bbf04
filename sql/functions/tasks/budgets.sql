-- Claims spread over 16 shards. A task that arrivals complete has one, which the worker takes for a whole batch.
create or replace function earnest_private.fund_budget(p_task earnest_private.tasks)
returns void
language sql
as $$
    insert into task_budget_shards (task_id, shard, rewards_left)
    select p_task.id, s.shard, div(div(p_task.budget, p_task.amount) + s.shard, n.shards)
    from (select case when p_task.arrival_kind is null then 16 else 1 end) n (shards)
    cross join generate_series(0, n.shards - 1) s (shard)
    where p_task.budget is not null;
$$;

-- False only when no shard has room, counting as room what an open transaction may yet give back.
-- A shard found empty after a wait stays locked. That makes no cycle: shards are never refilled, so whoever holds an
-- empty one looks again later, and waits only for a shard that outlasted it.
create or replace function earnest_private.take_from_budget(p_task_id integer)
returns boolean
language plpgsql
as $$
declare
    v_shard smallint;
begin
    loop
        update task_budget_shards s set rewards_left = s.rewards_left - 1
        where s.task_id = p_task_id and s.shard = (
            select f.shard from task_budget_shards f
            where f.task_id = p_task_id and f.rewards_left > 0
            limit 1
            for no key update skip locked
        );
        exit when found;

        select f.shard into v_shard from task_budget_shards f
        where f.task_id = p_task_id and f.rewards_left > 0
        order by random()
        limit 1;
        if not found then
            return false;
        end if;

        update task_budget_shards s set rewards_left = s.rewards_left - 1
        where s.task_id = p_task_id and s.shard = v_shard and s.rewards_left > 0;
        exit when found;
    end loop;
    return true;
end;
$$;

-- Locks what it can of the budgets that arrivals draw on, and returns the kinds of those that someone else holds.
create or replace function earnest_private.hold_arrival_budgets()
returns text[]
language sql
as $$
    select coalesce(array_agg(t.arrival_kind), '{}')
    from tasks t
    join task_budget_shards s on s.task_id = t.id
    where t.arrival_kind is not null and case when s.rewards_left > 0 then not exists (
        select from task_budget_shards h where h.task_id = s.task_id and h.shard = s.shard for no key update skip locked
    ) end;
$$;
