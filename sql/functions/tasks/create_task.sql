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
    ends_on date default null,
    verified_by text default null,
    description text default null,
    cooldown interval default null,
    max_per_window integer default null,
    max_per_user integer default null,
    max_completions integer default null,
    requires text[] default null,
    pending_for interval default null,
    streak_bonuses jsonb default null,
    measure text default null,
    url text default null,
    min_time interval default null,
    secret text default null,
    chat text default null,
    must_stay interval default null
)
returns earnest.tasks
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_new tasks;
begin
    select
        checked_name('task', task), currency, amount, coalesce(repeats, 'once'), budget, arrival_kind, min_total,
        late_days, starts_on, ends_on, description, cooldown, max_per_window, max_per_user, max_completions,
        pending_for, streak_bonuses, measure, url, min_time, chat, must_stay, checked_requirements(null, requires),
        coalesce(verified_by, case when num_nonnulls(arrival_kind, min_total, late_days, measure) > 0
            then 'arrivals' else 'back_end' end)
    into
        v_new.name, v_new.currency, v_new.amount, v_new.repeats, v_new.budget, v_new.arrival_kind, v_new.min_total,
        v_new.late_days, v_new.starts_on, v_new.ends_on, v_new.description, v_new.cooldown, v_new.max_per_window,
        v_new.max_per_user, v_new.max_completions, v_new.pending_for, v_new.streak_bonuses, v_new.measure, v_new.url,
        v_new.min_time, v_new.chat, v_new.must_stay, v_new.required_ids, v_new.verified_by;
    v_new.secret_digest := task_secret_digest(v_new.verified_by, secret);
    v_new := checked_terms(v_new);
    v_new.id := nextval('tasks_id_seq')::integer;
    v_new.created_at := clock();
    v_new.unlocks_arrivals := false;

    insert into tasks overriding system value select (v_new).* on conflict on constraint uq_tasks_name do nothing;
    if found then
        perform apply_terms(null, v_new);
    elsif terms_of(find_task(task)) <> terms_of(v_new) then
        perform fail('task_exists', task);
    end if;
    return describe_task(task);
end;
$$;

comment on function earnest.create_task is
    'Creates a task that repeats "once", "daily", "weekly", "monthly" or "unlimited". It is verified by the "back_end" '
    '(the default), "nothing", a "link", a "code", a "channel", a "postback", a "review" or, given an arrival_kind, '
    '"arrivals". Repeating the call changes nothing.';

create or replace function earnest_private.terms_of(p_task earnest_private.tasks)
returns jsonb
language sql stable
as $$
    select to_jsonb(p_task) - '{id, budget_id, stock_id, unlocks_arrivals, created_at, paused_at, archived_at}'::text[];
$$;
