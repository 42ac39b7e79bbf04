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
    v_timezone text := checked_timezone(timezone);
    v_given task_completions[];
    v_history record;
    v_added bigint[] := array[]::bigint[];
    v_id bigint;
begin
    perform lock_named_users('completions', completions);
    v_given := read_completions(completions, v_timezone);

    for v_history in
        select (select t from tasks t where t.id = g.task_id) as task,
            (select u from users u where u.id = g.user_id) as holder, array_agg(g.completed_at) as times
        from unnest(v_given) g
        group by g.task_id, g.user_id
    loop
        foreach v_id in array add_history(v_history.task, v_history.holder, v_history.times) loop
            v_added := array_append(v_added, v_id);
        end loop;
    end loop;
    perform use_up_stocks(v_added);

    added := cardinality(v_added);
    present := cardinality(v_given) - added;
    erased := jsonb_array_length(completions) - cardinality(v_given);
end;
$$;

comment on function earnest.import_completions is
    'Moves in up to 10,000 completed tasks, all or none, and pays nothing: {user, task, completed_at}. A one-time '
    'task needs no time. They count for prerequisites, caps, cooldowns and streaks. One is already there if its time '
    'is, or if its window is full. timezone is the zone of times without an offset.';

-- The user, task and time of each item, but for those of erased users.
create or replace function earnest_private.read_completions(p_batch jsonb, p_timezone text)
returns earnest_private.task_completions[]
language plpgsql
as $$
declare
    v_completions task_completions[] := array[]::task_completions[];
    v_completion task_completions;
    v_item jsonb;
    v_place bigint;
    v_task tasks;
    v_user users;
    v_hint text;
begin
    for v_item, v_place in select * from jsonb_array_elements(p_batch) with ordinality loop
        v_item := checked_item(v_item, '{user, task, completed_at}');
        if (v_task.name = text_field(v_item, 'task')) is not true then
            v_task := find_task(text_field(v_item, 'task'));
        end if;
        if (v_user.user_ref = text_field(v_item, 'user')) is not true then
            v_user := user_field(v_item, 'user');
        end if;
        continue when v_user.id is null;

        v_completion.user_id := v_user.id;
        v_completion.task_id := v_task.id;
        v_completion.completed_at := coalesce(
            past_time_field(v_item, 'completed_at', v_user, p_timezone),
            case v_task.repeats when 'once' then clock()
                else fail('missing_argument', 'the completed_at of a task that repeats')::timestamptz end
        );
        v_completions := array_append(v_completions, v_completion);
    end loop;
    return v_completions;
exception when sqlstate 'EA000' then
    get stacked diagnostics v_hint = pg_exception_hint;
    return fail_item(v_place, sqlstate, sqlerrm, v_hint)::task_completions[];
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
