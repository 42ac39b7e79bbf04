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

-- False if take_from_budget() would have to wait.
create or replace function earnest_private.try_holding_budget(p_task_id integer)
returns boolean
language plpgsql
as $$
begin
    perform from task_budget_shards s where s.task_id = p_task_id and s.rewards_left > 0 for no key update skip locked;
    return found or not exists (select from task_budget_shards s where s.task_id = p_task_id and s.rewards_left > 0);
end;
$$;
