-- The pool for a limit that was p_old and is to be p_new. p_used is what was used while there was no pool.
-- Claims spread over 16 shards. A pool that only the worker draws on has one, which it takes for a whole batch.
-- p_unit is what one draw usually takes; by default, the last decimal place of p_new.
create or replace function earnest_private.resize_pool(
    p_field text,
    p_pool_id integer,
    p_old numeric,
    p_new numeric,
    p_shards integer,
    p_used numeric default 0,
    p_unit numeric default null
)
returns integer
language plpgsql
as $$
declare
    v_pool_id integer := p_pool_id;
    v_added numeric := p_new - case when p_pool_id is null then p_used else p_old end;
    v_remaining numeric;
begin
    if p_new is null then
        return null;
    elsif p_pool_id is null then
        insert into pools (size) values (0) returning id into v_pool_id;
        insert into pool_shards (pool_id, shard, remaining) select v_pool_id, n, 0 from generate_series(1, p_shards) n;
    elsif v_added = 0 then
        return p_pool_id;
    end if;

    v_remaining := hold_pool(v_pool_id) + v_added;
    if v_remaining < 0 then
        perform fail(
            'invalid_argument', p_field, format('at least the %s already used', p_new - v_remaining), p_new::text
        );
    end if;
    update pools p set size = p.size + v_added where p.id = v_pool_id;
    perform spread_pool(v_pool_id, v_remaining, coalesce(p_unit, ('1e-' || scale(p_new))::numeric));
    return v_pool_id;
end;
$$;

-- Deals whole units to the shards of a held pool. Even shares could each be too small for one draw, and then every
-- claim would wait for every other.
create or replace function earnest_private.spread_pool(p_pool_id integer, p_remaining numeric, p_unit numeric)
returns void
language plpgsql
as $$
declare
    v_shards bigint := (select count(*) from pool_shards s where s.pool_id = p_pool_id);
begin
    update pool_shards s
    set remaining = p_unit * div(div(p_remaining, p_unit) + v_shards - s.shard, v_shards)
        + case when s.shard = 1 then mod(p_remaining, p_unit) else 0 end
    where s.pool_id = p_pool_id;
end;
$$;

-- Null where there is no pool, and so no limit.
create or replace function earnest_private.left_in_pool(p_pool_id integer)
returns numeric
language plpgsql stable strict
as $$
begin
    return (select sum(s.remaining) from pool_shards s where s.pool_id = p_pool_id);
end;
$$;

-- Locks every shard, in order, and returns what they hold. Whoever takes twice from one pool calls this first.
create or replace function earnest_private.hold_pool(p_pool_id integer)
returns numeric
language plpgsql strict
as $$
begin
    return (
        select sum(h.remaining)
        from (select s.remaining from pool_shards s where s.pool_id = p_pool_id order by s.shard for no key update) h
    );
end;
$$;

-- For a pool of one shard. False if taking from it would have to wait.
create or replace function earnest_private.try_holding_pool(p_pool_id integer)
returns boolean
language plpgsql
as $$
begin
    if p_pool_id is null then
        return true;
    end if;
    perform from pool_shards s where s.pool_id = p_pool_id for no key update skip locked;
    return found;
end;
$$;

-- The amount from the budget and one from the stock, or neither. A null id is no limit.
create or replace function earnest_private.take_from_pools(p_budget_id integer, p_amount numeric, p_stock_id integer)
returns boolean
language sql
as $$
    select case
        when p_budget_id is not null then take_from_pool(p_budget_id, p_amount, p_stock_id)
        else p_stock_id is null or take_from_pool(p_stock_id, 1)
    end;
$$;

-- False only when there is no room, counting as room what an open transaction may yet give back.
create or replace function earnest_private.take_from_pool(
    p_pool_id integer,
    p_amount numeric,
    p_stock_id integer default null
)
returns boolean
language plpgsql
as $$
declare
    v_remaining numeric;
    v_shards bigint;
    v_way text;
begin
    select sum(s.remaining), count(*) into v_remaining, v_shards from pool_shards s where s.pool_id = p_pool_id;
    if v_remaining < p_amount or left_in_pool(p_stock_id) < 1 then
        return false;
    elsif v_shards = 1 and p_stock_id is null then
        update pool_shards s set remaining = s.remaining - p_amount
        where s.pool_id = p_pool_id and s.remaining >= p_amount;
        return found;
    end if;

    -- A shard that turns out too small stays locked, and the last claims would deadlock. So a miss is rolled back.
    -- Both pools share the subtransaction: who waits for an inner one that commits waits on through the rollback.
    foreach v_way in array array['any that is free', 'one, waiting', 'all together'] loop
        begin
            if take_from_shards(p_pool_id, p_amount, v_way)
                and (p_stock_id is null or take_from_shards(p_stock_id, 1, v_way)) then
                return true;
            end if;
            raise no_data_found;
        exception when no_data_found then
            continue;
        end;
    end loop;
    return false;
end;
$$;

create or replace function earnest_private.take_from_shards(p_pool_id integer, p_amount numeric, p_way text)
returns boolean
language plpgsql
as $$
declare
    v_remaining numeric;
begin
    if p_way = 'any that is free' then
        update pool_shards s set remaining = s.remaining - p_amount
        where s.pool_id = p_pool_id and s.shard = (
            select f.shard from pool_shards f where f.pool_id = p_pool_id and f.remaining >= p_amount
            limit 1 for no key update skip locked
        );
    elsif p_way = 'one, waiting' then
        update pool_shards s set remaining = s.remaining - p_amount
        where s.pool_id = p_pool_id and s.remaining >= p_amount and s.shard = (
            select f.shard from pool_shards f where f.pool_id = p_pool_id and f.remaining >= p_amount
            order by random() limit 1
        );
    else
        v_remaining := hold_pool(p_pool_id);
        perform spread_pool(p_pool_id, v_remaining - p_amount, p_amount) where v_remaining >= p_amount;
    end if;
    return found;
end;
$$;
