create or replace view earnest.tasks as
select
    t.name as task,
    t.currency,
    t.amount::numeric,
    t.repeats,
    t.budget::numeric,
    -- What no shard holds is the rest of the budget that is less than one reward.
    mod(t.budget, t.amount)
        + t.amount * (select sum(s.rewards_left) from earnest_private.task_budget_shards s where s.task_id = t.id)
        as budget_left,
    t.arrival_kind,
    t.min_total,
    t.late_days,
    t.starts_on,
    t.created_at,
    t.open_to_users
from earnest_private.tasks t;

comment on view earnest.tasks is 'Every task, with what is left of its budget.';

create or replace view earnest.task_completions as
select
    u.user_ref,
    t.name as task,
    nullif(c.period, '-infinity') as period,
    c.completed_at,
    c.claim_key_digest is not null as claimed,
    c.transaction_public_id as transaction_id
from earnest_private.task_completions c
join earnest_private.tasks t on t.id = c.task_id
join earnest_private.users u on u.id = c.user_id;

comment on view earnest.task_completions is
    'Every paid task. period is the first local day of its window; claimed is false where arrivals completed it.';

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

create or replace trigger append_only
before delete or truncate on earnest_private.tasks
for each statement execute function earnest_private.refuse_rewrite();
