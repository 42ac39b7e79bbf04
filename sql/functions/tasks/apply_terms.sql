-- Gives a task that has just been written the pools and the marks that its terms call for.
create or replace function earnest_private.apply_terms(p_old earnest_private.tasks, p_new earnest_private.tasks)
returns void
language plpgsql
as $$
declare
    v_shards integer := case p_new.verified_by when 'arrivals' then 1 else 16 end;
    v_paid numeric;
    v_completed numeric;
begin
    -- Newest first: an edit holds its own task, and then older ones.
    update tasks t set unlocks_arrivals = true
    where p_new.verified_by = 'arrivals' and t.id = any (array(
        select r.id from tasks r where r.id = any (p_new.required_ids) and not r.unlocks_arrivals
        order by r.id desc for no key update
    ));

    select coalesce(sum(l.amount), 0) into v_paid from ledger_transactions l
    where l.reason = p_new.name and l.kind in ('task_reward', 'streak_bonus')
        and p_old.budget is null and p_new.budget is not null;
    select count(*) into v_completed from task_completions c
    where c.task_id = p_new.id and p_old.max_completions is null and p_new.max_completions is not null;
    update tasks t
    set budget_id = resize_pool('budget', p_old.budget_id, p_old.budget, p_new.budget, v_shards, v_paid, p_new.amount),
        stock_id = resize_pool(
            'max_completions', p_old.stock_id, p_old.max_completions, p_new.max_completions, v_shards, v_completed
        )
    where t.id = p_new.id;
end;
$$;
