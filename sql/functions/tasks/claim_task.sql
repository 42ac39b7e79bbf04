create or replace function earnest.claim_task(user_ref text, task text, idempotency_key text)
returns earnest.claim
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    -- The user's lock comes first: every check below must see a rival claim that has just committed.
    v_user users := lock_user(user_ref);
    v_task tasks := find_task(task);
    v_key uuid := digest('claim', checked_name('idempotency_key', idempotency_key));
    v_first task_completions;
    v_claim earnest.claim;
begin
    select * into v_first from task_completions c where c.user_id = v_user.id and c.claim_key_digest = v_key;
    if v_first.task_id = v_task.id then
        return describe_claim(v_task, replay_posting(v_first.transaction_public_id), v_first.window_ends_at);
    elsif found then
        perform fail('idempotency_mismatch', idempotency_key);
    end if;

    v_claim := complete_task(v_task, v_user, claimable_period(v_task, v_user), v_key);
    if v_claim.id is null then
        perform fail('budget_exhausted', task);
    end if;
    return v_claim;
end;
$$;

comment on function earnest.claim_task is
    'Pays a user for a task, at most once in each of its windows. A task on arrivals needs its total reached. Keys are '
    'per user, and repeating one returns the first answer.';

create or replace function earnest_private.claimable_period(p_task earnest_private.tasks, p_user earnest_private.users)
returns date
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_today date := local_day(p_user, v_now);
    v_period date := period_of(p_task.repeats, v_today);
    v_standing task_completions := standing_completion(p_task, p_user, v_period, v_now);
begin
    if p_user.suspended_at is not null then
        perform fail('user_suspended', p_user.user_ref);
    elsif v_today < p_task.starts_on then
        perform fail('task_not_started', p_task.name, to_char(p_task.starts_on, 'YYYY-MM-DD'));
    elsif v_standing.attempt_id is not null then
        perform fail('already_claimed', p_user.user_ref, p_task.name,
            coalesce('opens again at ' || rfc3339(opens_again_at(p_task, p_user, v_standing)), 'pays once'));
    elsif p_task.arrival_kind is not null and window_total(p_task, p_user, v_period, v_now) < p_task.min_total then
        perform fail('total_not_reached', p_task.name, p_task.min_total::text, p_user.user_ref,
            window_total(p_task, p_user, v_period, v_now)::text);
    end if;
    return v_period;
end;
$$;
