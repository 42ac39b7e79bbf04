create or replace function earnest.create_task(
    task text,
    currency text,
    amount numeric,
    repeats text default 'once',
    budget numeric default null,
    arrival_kind text default null,
    min_total numeric default null,
    late_days integer default null,
    starts_on date default null,
    open_to_users boolean default false
)
returns earnest.tasks
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_currency currencies := find_currency(currency);
    v_new tasks;
    v_task tasks;
begin
    v_new.name := checked_name('task', task);
    v_new.currency := v_currency.code;
    v_new.amount := checked_amount('amount', amount, v_currency.code, v_currency.decimals);
    v_new.repeats := checked_choice('repeats', coalesce(repeats, 'once'), 'once', 'daily', 'weekly', 'monthly');
    v_new.starts_on := checked_date('starts_on', starts_on);
    v_new.open_to_users := open_to_users is true;
    if budget is not null then
        v_new.budget := checked_amount('budget', budget, v_currency.code, v_currency.decimals);
    end if;
    if num_nonnulls(arrival_kind, min_total, late_days) > 0 then
        v_new.arrival_kind := checked_name('arrival_kind', arrival_kind);
        v_new.late_days := checked_range('late_days', coalesce(late_days, 1), 1, 366)::integer;
        v_new.min_total := coalesce(min_total, 1);
        if not (v_new.min_total > 0 and v_new.min_total < 1e38) then
            perform fail('invalid_argument', 'min_total', 'above zero, with at most 38 whole digits', min_total::text);
        end if;
    end if;

    insert into tasks (
        name, currency, amount, repeats, budget, arrival_kind, min_total, late_days, starts_on,
        open_to_users, created_at
    ) values (
        v_new.name, v_new.currency, v_new.amount, v_new.repeats, v_new.budget, v_new.arrival_kind, v_new.min_total,
        v_new.late_days, v_new.starts_on, v_new.open_to_users, clock()
    )
    on conflict on constraint uq_tasks_name do nothing
    returning * into v_task;

    if found then
        perform fund_budget(v_task);
    elsif to_jsonb(find_task(task)) - '{id, created_at}'::text[] <> to_jsonb(v_new) - '{id, created_at}'::text[] then
        perform fail('task_exists', task);
    end if;
    return (select t from earnest.tasks t where t.task = v_new.name);
end;
$$;

comment on function earnest.create_task is
    'Creates a task that repeats "once", "daily", "weekly" or "monthly", and pays at most its budget in all. With an '
    'arrival_kind, the worker pays it when that kind''s total in the window reaches min_total (1), for samples up to '
    'late_days (1) old. Nothing before starts_on (today) counts. Only if open_to_users can users claim it themselves. '
    'Repeating the call changes nothing.';
