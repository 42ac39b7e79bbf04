create or replace function earnest.grant_streak_freezes(user_ref text, task text, freezes integer, idempotency_key text)
returns earnest.streak
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := lock_user(user_ref);
    v_task tasks := find_task(task);
    v_count integer := checked_range('freezes', freezes, 1, 30)::integer;
    v_key uuid := digest('freezes', checked_name('idempotency_key', idempotency_key));
    v_today date := local_day(v_user, clock());
    v_first record;
begin
    select count(*), min(f.task_id) as task_id into v_first
    from streak_freezes f where f.user_id = v_user.id and f.key_digest = v_key;
    if v_task.repeats <> 'daily' then
        perform fail('invalid_argument', 'task', 'a daily task', task);
    elsif v_first.count = 0 and add_freezes(v_task, v_user, v_count, v_key, v_today) < v_count then
        perform fail('limit_exceeded', format('the number of freezes that %L holds', user_ref), '30');
    elsif v_first.count > 0 and (v_first.count, v_first.task_id) <> (v_count, v_task.id) then
        perform fail('idempotency_mismatch', idempotency_key);
    end if;
    return describe_streak(v_task, v_user, v_today);
end;
$$;

comment on function earnest.grant_streak_freezes is
    'Gives a user freezes for a daily task. Each keeps their streak over one missed day, from today on. A user holds '
    'at most 30. Keys are per user.';

-- Returns how many there was room for.
create or replace function earnest_private.add_freezes(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_count integer,
    p_key uuid,
    p_day date,
    out added integer
)
language plpgsql
as $$
begin
    insert into streak_freezes (user_id, task_id, granted_on, number, key_digest)
    select p_user.id, p_task.id, p_day, n, p_key
    from generate_series(1, least(coalesce(p_count, 0), 30 - held_freezes(p_task.id, p_user.id))) n;
    get diagnostics added = row_count;
end;
$$;

create or replace function earnest_private.held_freezes(p_task_id integer, p_user_id bigint)
returns integer
language sql stable
as $$
    select count(*)::integer from streak_freezes f
    where f.user_id = p_user_id and f.task_id = p_task_id and f.used_on is null;
$$;
