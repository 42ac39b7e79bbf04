create or replace function earnest.update_task(
    task text,
    amount numeric default null,
    budget numeric default null,
    min_total numeric default null,
    late_days integer default null,
    starts_on date default null,
    ends_on date default null,
    description text default null,
    cooldown interval default null,
    max_per_window integer default null,
    max_per_user integer default null,
    max_completions integer default null,
    requires text[] default null,
    pending_for interval default null,
    streak_bonuses jsonb default null,
    url text default null,
    min_time interval default null,
    secret text default null,
    chat text default null,
    must_stay interval default null,
    clear text[] default null
)
returns earnest.tasks
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_old tasks := lock_task(task);
    v_new tasks := checked_terms(edited(
        v_old,
        jsonb_build_object(
            'amount', amount, 'budget', budget, 'min_total', min_total, 'late_days', late_days, 'starts_on', starts_on,
            'ends_on', ends_on, 'description', description, 'cooldown', cooldown, 'max_per_window', max_per_window,
            'max_per_user', max_per_user, 'max_completions', max_completions, 'pending_for', pending_for,
            'streak_bonuses', streak_bonuses, 'url', url, 'min_time', min_time, 'chat', chat, 'must_stay', must_stay,
            'secret_digest', task_secret_digest(v_old.verified_by, secret)
        ),
        clear,
        '{budget, ends_on, description, cooldown, max_per_user, max_completions, pending_for, streak_bonuses, url,
            must_stay}'
    ));
begin
    if (v_old.budget is null and v_new.budget is not null)
        or (v_old.max_completions is null and v_new.max_completions is not null) then
        perform await_payments(v_old.id);
        perform from tasks t where t.id = v_old.id for update;
    end if;
    if requires is not null then
        v_new.required_ids := checked_requirements(v_old.id, requires);
    end if;
    update tasks t
    set (
        amount, budget, min_total, late_days, starts_on, ends_on, description, cooldown, max_per_window, max_per_user,
        max_completions, required_ids, pending_for, streak_bonuses, url, min_time, secret_digest, chat, must_stay
    ) = (
        v_new.amount, v_new.budget, v_new.min_total, v_new.late_days, v_new.starts_on, v_new.ends_on,
        v_new.description, v_new.cooldown, v_new.max_per_window, v_new.max_per_user, v_new.max_completions,
        v_new.required_ids, v_new.pending_for, v_new.streak_bonuses, v_new.url, v_new.min_time, v_new.secret_digest,
        v_new.chat, v_new.must_stay
    )
    where t.id = v_old.id;
    perform apply_terms(v_old, v_new);
    return describe_task(task);
end;
$$;

comment on function earnest.update_task is
    'Changes the terms that the call gives, and removes those that clear names. What was paid stays as it is, and '
    'counts against a new budget or max_completions.';
