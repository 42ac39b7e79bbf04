create or replace view earnest.tasks as
select
    t.name as task,
    case when t.archived_at is not null then 'archived' when t.paused_at is not null then 'paused' else 'active' end
        as state,
    t.verified_by,
    t.description,
    t.currency,
    t.amount,
    t.repeats,
    t.budget,
    round((select sum(s.remaining) from earnest_private.pool_shards s where s.pool_id = t.budget_id), scale(t.budget))
        as budget_left,
    t.max_completions,
    (select sum(s.remaining)::integer from earnest_private.pool_shards s where s.pool_id = t.stock_id)
        as completions_left,
    t.max_per_window,
    t.max_per_user,
    t.cooldown,
    t.starts_on,
    t.ends_on,
    (select array_agg(r.name::text order by r.id) from earnest_private.tasks r where r.id = any (t.required_ids))
        as requires,
    t.pending_for,
    t.streak_bonuses,
    t.arrival_kind,
    t.measure,
    t.min_total,
    t.late_days,
    t.url,
    t.min_time,
    t.chat,
    t.must_stay,
    t.created_at
from earnest_private.tasks t;

comment on view earnest.tasks is 'Every task, with what is left of its budget and of its max_completions.';

create or replace view earnest.task_completions as
select
    u.user_ref,
    t.name as task,
    nullif(c.period, '-infinity') as period,
    c.completed_at,
    c.claim_key_digest is not null as claimed,
    c.streak,
    c.transaction_public_id as transaction_id
from earnest_private.task_completions c
join earnest_private.tasks t on t.id = c.task_id
join earnest_private.users u on u.id = c.user_id;

comment on view earnest.task_completions is
    'Every completed task. period is the first local day of its window; claimed is false where no claim was needed. '
    'One that was imported has no transaction.';

create or replace function earnest_private.find_task(p_name text)
returns earnest_private.tasks
language plpgsql stable
as $$
declare
    v_task tasks;
begin
    select * into v_task from tasks t where t.name = p_name;
    if not found then
        perform refuse_unknown('unknown_task', 'task', p_name);
    end if;
    return v_task;
end;
$$;

create or replace function earnest_private.describe_task(p_name text)
returns earnest.tasks
language sql stable
as $$
    select * from earnest.tasks t where t.task = p_name;
$$;

-- For an edit. Claims take no lock on their task, so one that is under way ends on the terms that it has read.
create or replace function earnest_private.lock_task(p_name text)
returns earnest_private.tasks
language plpgsql
as $$
declare
    v_task tasks;
begin
    perform from tasks t where t.name = p_name for no key update;
    v_task := find_task(p_name);
    if v_task.archived_at is not null then
        perform fail('task_closed', p_name, 'archived');
    end if;
    return v_task;
end;
$$;

create or replace trigger append_only
before delete or truncate on earnest_private.tasks
for each statement execute function earnest_private.refuse_rewrite();
