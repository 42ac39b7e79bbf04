-- The one way a task completes. The caller has locked the user, and found the task open to them and verified.
-- p_attempt is null if there has been none. Null if the budget or max_completions has no room.
create or replace function earnest_private.complete_task(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_standing earnest_private.task_standing,
    p_attempt earnest_private.task_attempts,
    p_claim_key_digest uuid,
    p_amount numeric default null
)
returns earnest.claim
language plpgsql
as $$
declare
    v_completion task_completions;
    v_is_milestone boolean;
    v_posting earnest.posting;
begin
    if share_limits(p_task.id) then
        perform from tasks t where t.id = p_task.id for key share;
    end if;
    select t.budget_id, t.stock_id into p_task.budget_id, p_task.stock_id from tasks t where t.id = p_task.id;
    v_completion := next_completion(p_task, p_user, p_standing);
    v_is_milestone := p_task.streak_bonuses is not null and v_completion.turn = 1
        and has_bonus(p_task, v_completion.streak);

    -- A bonus is a second draw on the budget. A late day may earn one too, but on arrivals, whose pools have one shard.
    if v_is_milestone then
        perform hold_pool(p_task.budget_id);
    end if;
    v_posting := pay_reward(
        'task_reward', concat_ws(' ', p_task.id, p_user.id, to_jsonb(v_completion.period), v_completion.turn), p_user,
        p_task.currency, coalesce(p_amount, p_task.amount), p_task.name, p_task.pending_for, p_task.budget_id,
        p_task.stock_id
    );
    if v_posting.id is null then
        return null;
    end if;

    v_completion.completed_at := v_posting.created_at;
    v_completion.pending_until := v_posting.created_at + p_task.pending_for;
    v_completion.opens_again_at := opens_again_at(
        p_task, p_user, p_standing.completions + 1, p_standing.turns + 1, v_posting.created_at,
        v_completion.window_ends_at
    );
    v_completion.transaction_public_id := v_posting.id;
    v_completion.claim_key_digest := p_claim_key_digest;
    v_completion := record_completion(p_user, p_standing, p_attempt.id, v_completion);

    if has_audience(p_user) then
        perform announce('task.completed', v_posting.id::text, p_user.id, reward_facts(v_posting) || jsonb_build_object(
            'task', p_task.name, 'period', nullif(v_completion.period, '-infinity'), 'streak', v_completion.streak,
            'attempt_id', p_attempt.public_id
        ), case v_posting.state when 'pending' then 'task_pending' else 'task_paid' end);
    end if;
    if v_is_milestone or (p_standing.is_late and p_task.streak_bonuses is not null) then
        perform pay_milestones(p_task, p_user, v_completion.period);
    end if;
    if p_task.unlocks_arrivals and p_standing.completions = 0 then
        perform recheck_unlocked_tasks(p_task, p_user);
    end if;
    return describe_claim(p_task, p_attempt, v_completion, v_posting);
end;
$$;

-- The completion that the user's next would be, but for its time and its reward. It writes nothing.
create or replace function earnest_private.next_completion(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_standing earnest_private.task_standing
)
returns earnest_private.task_completions
language plpgsql stable
as $$
declare
    v_previous task_completions := p_standing.previous;
    v_next task_completions;
begin
    v_next.user_id := p_user.id;
    v_next.task_id := p_task.id;
    v_next.period := p_standing.period;
    v_next.window_ends_at := window_ends_at(p_task, p_user, p_standing.period);
    v_next.turn := 1;
    v_next.tally := coalesce(v_previous.tally, 0) + 1;
    v_next.budget_id := p_task.budget_id;
    v_next.stock_id := p_task.stock_id;
    if v_previous.period = p_standing.period then
        v_next.turn := v_previous.turn + 1;
        v_next.window_ends_at := greatest(v_next.window_ends_at, v_previous.window_ends_at);
    end if;
    return case p_task.repeats when 'daily' then with_streak(p_user, v_previous, v_next) else v_next end;
end;
$$;

-- Writes a completion with its attempt, and brings up to date what hangs on its place in the user's history.
create or replace function earnest_private.record_completion(
    p_user earnest_private.users,
    p_standing earnest_private.task_standing,
    p_attempt_id bigint,
    p_completion earnest_private.task_completions
)
returns earnest_private.task_completions
language plpgsql
as $$
declare
    v_completion task_completions := p_completion;
begin
    if p_attempt_id is null then
        insert into task_attempts (user_id, task_id, state, started_at)
        values (p_user.id, p_completion.task_id, 'completed', p_completion.completed_at)
        returning id into v_completion.attempt_id;
    else
        update task_attempts a set state = 'completed', finished_at = p_completion.completed_at
        where a.id = p_attempt_id
        returning a.id into v_completion.attempt_id;
    end if;
    insert into task_completions select (v_completion).*;

    if v_completion.streak > 1 and v_completion.period - 1 > (p_standing.previous).period then
        perform use_freezes(p_user, p_standing.previous, v_completion.period);
    end if;
    if p_standing.is_late then
        perform mend_history(p_user, v_completion);
    end if;
    return v_completion;
end;
$$;

create or replace function earnest_private.describe_claim(
    p_task earnest_private.tasks,
    p_attempt earnest_private.task_attempts,
    p_completion earnest_private.task_completions,
    p_posting earnest.posting
)
returns earnest.claim
language sql immutable
as $$
    select row(
        p_posting.id, p_posting.to_user, p_task.name, p_posting.currency, p_posting.amount, p_posting.balance,
        'completed', p_completion.completed_at, p_completion.pending_until, p_completion.opens_again_at,
        p_completion.streak, p_attempt.public_id, null, p_posting.replayed
    )::earnest.claim;
$$;

-- For a verification that comes with nobody to hear a refusal. It completes the task for the attempt's day, or for
-- today if there is no attempt, or else fails the attempt and says why.
create or replace function earnest_private.complete_or_fail(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_attempt earnest_private.task_attempts,
    p_amount numeric default null,
    out transaction_id uuid,
    out objection text
)
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_day date := coalesce(p_attempt.local_date, local_day(p_user, v_now));
    v_standing task_standing;
begin
    if p_user.former_ids <> '{}' then
        perform lock_past(p_user);
    end if;
    v_standing := standing(p_task, p_user, v_day, v_now);
    objection := case
        when p_user.suspended_at is not null then 'suspended'
        when v_standing.state = 'completed' then 'already_completed'
        else nullif(v_standing.state, 'open')
    end;
    if objection is null then
        transaction_id := (
            complete_task(p_task, p_user, v_standing, p_attempt, p_attempt.claim_key_digest, p_amount)
        ).id;
        objection := case when transaction_id is null then coalesce(shortage(p_task), 'budget_exhausted') end;
    end if;
    if objection is not null and p_attempt.id is not null then
        perform end_attempt(p_attempt.id, 'failed', objection);
    end if;
end;
$$;
