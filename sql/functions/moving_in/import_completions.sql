create or replace function earnest.import_completions(
    completions jsonb,
    timezone text default null,
    out added integer,
    out present integer,
    out erased integer
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_times text[] := import_items('completions', completions, timezone);
    v_history record;
    v_added bigint[] := array[]::bigint[];
    v_id bigint;
begin
    for v_history in
        select find_task(g.task) as task, find_user(g.user_ref) as holder, g.times
        from (
            select i.item ->> 'task' as task, i.item ->> 'user' as user_ref, array_agg(i.at::timestamptz) as times
            from rows from (unnest(v_times), jsonb_array_elements(completions)) i (at, item)
            where i.at <> 'erased'
            group by 1, 2
        ) g
    loop
        foreach v_id in array add_history(v_history.task, v_history.holder, v_history.times) loop
            v_added := array_append(v_added, v_id);
        end loop;
    end loop;
    perform use_up_stocks(v_added);

    added := cardinality(v_added);
    erased := count_of(v_times, 'erased');
    present := cardinality(v_times) - added - erased;
end;
$$;

comment on function earnest.import_completions is
    'Moves in up to 10,000 completed tasks, all or none, and pays nothing: {user, task, completed_at}. A one-time '
    'task needs no time. They count for prerequisites, caps, cooldowns and streaks. One is already there if its time '
    'is, or if its window is full. timezone is the zone of times without an offset.';

-- The item's time, or 'erased'. It adds nothing: a user's completions of a task go in together, in order.
create or replace function earnest_private.read_completion(p_item jsonb, p_timezone text)
returns text
language plpgsql
as $$
declare
    v_item jsonb := checked_item(p_item, '{user, task, completed_at}');
    v_task tasks := find_task(text_field(v_item, 'task'));
    v_user users := user_field(v_item, 'user');
    v_time timestamptz;
begin
    if v_user.id is null then
        return 'erased';
    end if;
    v_time := past_time_field(v_item, 'completed_at', v_user, p_timezone);
    if v_time is null and v_task.repeats <> 'once' then
        perform fail('missing_argument', 'the completed_at of a task that repeats');
    end if;
    return rfc3339(coalesce(v_time, clock()));
end;
$$;

-- Completions count against max_completions as far as it has room. A budget is for what Earnest itself pays.
create or replace function earnest_private.use_up_stocks(p_attempt_ids bigint[])
returns void
language plpgsql
as $$
declare
    v_stock record;
    v_count integer;
begin
    for v_stock in
        select s.id, array_agg(a.id) as attempt_ids
        from unnest(p_attempt_ids) a (id)
        cross join lateral (
            select (select t.stock_id from tasks t where t.id = c.task_id) as id
            from task_completions c where c.attempt_id = a.id offset 0
        ) s
        where s.id is not null
        group by s.id
        order by s.id
    loop
        v_count := least(hold_pool(v_stock.id), cardinality(v_stock.attempt_ids))::integer;
        if v_count > 0 and take_from_pool(v_stock.id, v_count) then
            update task_completions c set stock_id = v_stock.id
            where c.attempt_id = any (v_stock.attempt_ids[:v_count]);
        end if;
    end loop;
end;
$$;
