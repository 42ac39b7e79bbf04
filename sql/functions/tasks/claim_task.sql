create or replace function earnest.claim_task(user_ref text, task text, idempotency_key text, proof text default null)
returns earnest.claim
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    -- The user's lock comes first: every check below must see a rival claim that has just committed.
    v_user users := lock_user(user_ref);
    v_task tasks := find_task(task);
    v_key uuid := digest('claim', checked_name('idempotency_key', idempotency_key));
    v_now timestamptz := clock();
    v_first_id bigint;
    v_standing task_standing;
    v_attempt task_attempts;
    v_claim earnest.claim;
begin
    select c.attempt_id into v_first_id from task_completions c
    where c.user_id = v_user.id and c.claim_key_digest = v_key
    union all
    select a.id from task_attempts a where a.user_id = v_user.id and a.claim_key_digest = v_key;
    if found then
        return replay_claim(v_task, v_first_id, idempotency_key, proof);
    end if;

    v_standing := open_standing(v_task, v_user, local_day(v_user, v_now), v_now);
    if proof is not null and v_task.verified_by not in ('code', 'review') then
        perform fail('conflicting_arguments', 'only a task that is verified by a code or a review takes a proof');
    end if;

    case v_task.verified_by
        when 'back_end', 'nothing' then
            null;
        when 'arrivals' then
            perform require_total(v_task, v_user, v_standing.period, v_now);
        when 'link' then
            v_attempt := require_time_on_link(v_task, v_user, v_now);
        when 'code' then
            v_attempt := begin_attempt(v_task, v_user, v_now);
            if not guess_code(v_task, v_user, v_attempt, v_key, proof, v_now) then
                return describe_unpaid_claim(v_task, v_attempt, refusal('wrong_code'), p_replayed => false);
            end if;
        when 'channel', 'review' then
            v_attempt := submit_attempt(v_task, v_user, v_key, proof, v_now);
            return describe_unpaid_claim(v_task, v_attempt, null, p_replayed => false);
        when 'postback' then
            perform fail('task_not_claimable', task);
    end case;

    v_claim := complete_task(v_task, v_user, v_standing, v_attempt, v_key);
    if v_claim.id is null then
        perform refuse_shortage(v_task);
    end if;
    return v_claim;
end;
$$;

comment on function earnest.claim_task is
    'Verifies a task and pays the user. proof is the code, or what a reviewer will see. The state is "completed" or, '
    'for a channel or a review, "verifying". A wrong code comes back as a row with the error "wrong_code". Keys are '
    'per user; repeating one returns the first answer, or how its verification has ended.';

create or replace function earnest_private.replay_claim(
    p_task earnest_private.tasks,
    p_attempt_id bigint,
    p_key text,
    p_proof text
)
returns earnest.claim
language plpgsql
as $$
declare
    v_attempt task_attempts := (select a from task_attempts a where a.id = p_attempt_id);
    v_completion task_completions := (select c from task_completions c where c.attempt_id = p_attempt_id);
begin
    if v_attempt.task_id <> p_task.id
        or (p_task.verified_by = 'review' and v_attempt.proof is distinct from p_proof) then
        perform fail('idempotency_mismatch', p_key);
    elsif v_completion.attempt_id is null then
        return describe_unpaid_claim(p_task, v_attempt, null, p_replayed => true);
    end if;
    return describe_claim(p_task, v_attempt, v_completion, replay_posting(v_completion.transaction_public_id));
end;
$$;

create or replace function earnest_private.describe_unpaid_claim(
    p_task earnest_private.tasks,
    p_attempt earnest_private.task_attempts,
    p_error text,
    p_replayed boolean
)
returns earnest.claim
language sql
as $$
    select row(
        null, a.user_ref, a.task, p_task.currency, null, null, a.state, null, null, null, null, a.id, p_error,
        p_replayed
    )::earnest.claim
    from earnest.task_attempts a where a.id = p_attempt.public_id;
$$;

create or replace function earnest_private.require_total(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_period date,
    p_now timestamptz
)
returns text
language sql
as $$
    select fail('total_not_reached', p_task.name, p_task.min_total::text, p_user.user_ref, t.total::text)
    from window_total(p_task, p_user, p_period, p_now) t (total)
    where t.total < p_task.min_total;
$$;

create or replace function earnest_private.require_time_on_link(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_now timestamptz
)
returns earnest_private.task_attempts
language plpgsql
as $$
declare
    v_attempt task_attempts := active_attempt(p_task.id, p_user.id, p_now);
begin
    if v_attempt.id is null then
        perform fail('no_attempt', p_user.user_ref, p_task.name);
    elsif p_now < v_attempt.started_at + p_task.min_time then
        perform fail('claimed_too_soon', p_task.name, rfc3339(v_attempt.started_at + p_task.min_time));
    end if;
    return v_attempt;
end;
$$;

-- An attempt has five guesses, and no other can start before it has expired. Those of former selves count too.
create or replace function earnest_private.guess_code(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_attempt earnest_private.task_attempts,
    p_key uuid,
    p_guess text,
    p_now timestamptz
)
returns boolean
language plpgsql
as $$
declare
    v_wrong record;
begin
    select sum(a.wrong_guesses) as guesses, min(a.expires_at) as until into v_wrong
    from task_attempts a
    where a.user_id = any (p_user.former_ids || p_user.id) and a.task_id = p_task.id and a.state = 'active'
        and a.wrong_guesses > 0 and (a.expires_at > p_now) is true;

    if p_guess is null then
        perform fail('missing_argument', 'proof');
    elsif v_wrong.guesses >= 5 then
        perform fail_until('too_many_guesses', v_wrong.until, p_task.name, rfc3339(v_wrong.until));
    elsif code_digest(checked_prose('proof', p_guess, 2000)) = p_task.secret_digest then
        return true;
    end if;
    -- A client's retry is no new guess.
    update task_attempts a set wrong_guesses = a.wrong_guesses + 1, last_guess_digest = g.request
    from digest('guess', p_key || p_guess) g (request)
    where a.id = p_attempt.id and a.last_guess_digest is distinct from g.request;
    return false;
end;
$$;

create or replace function earnest_private.submit_attempt(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_key uuid,
    p_proof text,
    p_now timestamptz
)
returns earnest_private.task_attempts
language plpgsql
as $$
declare
    v_attempt task_attempts := begin_attempt(p_task, p_user, p_now);
begin
    if v_attempt.submitted_at is not null then
        perform fail('being_verified', p_user.user_ref, p_task.name);
    elsif p_task.verified_by = 'review' and p_proof is null then
        perform fail('missing_argument', 'proof');
    elsif p_task.verified_by = 'channel' and p_user.telegram_id is null then
        perform fail('no_telegram_id', p_user.user_ref);
    end if;

    update task_attempts a
    set submitted_at = p_now, local_date = local_day(p_user, p_now), claim_key_digest = p_key,
        proof = checked_prose('proof', p_proof, 2000),
        account_digest = case p_task.verified_by
            when 'channel' then digest('telegram_id', p_user.telegram_id::text) end,
        expires_at = case p_task.verified_by when 'channel' then p_now + interval '1 hour' end
    where a.id = v_attempt.id
    returning * into v_attempt;
    if p_task.verified_by = 'channel' then
        perform request_membership_check(p_task, v_attempt, 'joined', p_now, v_attempt.expires_at);
    end if;
    perform announce_attempt('task.submitted', v_attempt);
    return v_attempt;
end;
$$;
