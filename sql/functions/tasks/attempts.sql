create or replace view earnest.task_attempts as
select
    a.public_id as id,
    u.user_ref,
    t.name as task,
    case
        when a.state <> 'active' then a.state::text
        when a.expires_at <= earnest_private.clock() then 'expired'
        when a.submitted_at is null then 'started'
        else 'verifying'
    end as state,
    replace(t.url, '{attempt}', a.public_id::text) as url,
    a.started_at,
    a.started_at + t.min_time as ready_at,
    a.expires_at,
    a.submitted_at,
    a.finished_at,
    a.proof,
    a.reason,
    a.reviewer,
    (select c.transaction_public_id from earnest_private.task_completions c where c.attempt_id = a.id) as transaction_id
from earnest_private.task_attempts a
join earnest_private.tasks t on t.id = a.task_id
join earnest_private.users u on u.id = a.user_id
where a.public_id is not null;

comment on view earnest.task_attempts is
    'Every attempt at a task that takes more than a claim. It is "started", perhaps "verifying", and then "completed", '
    '"failed" (with the reason) or "expired".';

create or replace function earnest_private.has_attempts(p_task earnest_private.tasks)
returns boolean
language sql immutable
as $$
    select p_task.verified_by in ('link', 'code', 'channel', 'postback', 'review');
$$;

create or replace function earnest_private.find_attempt(p_public_id uuid)
returns earnest_private.task_attempts
language plpgsql stable
as $$
declare
    v_attempt task_attempts;
begin
    select * into v_attempt from task_attempts a where a.public_id = p_public_id;
    if not found then
        perform refuse_unknown('unknown_attempt', 'id', p_public_id::text);
    end if;
    return v_attempt;
end;
$$;

-- Null if there is none. The caller holds the user, and does not wait for the step to end one that is overdue.
create or replace function earnest_private.active_attempt(p_task_id integer, p_user_id bigint, p_now timestamptz)
returns earnest_private.task_attempts
language plpgsql
as $$
declare
    v_attempt task_attempts;
begin
    select * into v_attempt from task_attempts a
    where a.user_id = p_user_id and a.task_id = p_task_id and a.state = 'active';
    if v_attempt.expires_at <= p_now then
        perform end_attempt(v_attempt.id, 'expired', null);
        return null;
    end if;
    return v_attempt;
end;
$$;

-- The active attempt, or else a new one, which lasts an hour.
create or replace function earnest_private.begin_attempt(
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
    if shortage(p_task) is not null then
        perform refuse_shortage(p_task);
    elsif v_attempt.id is null then
        insert into task_attempts (
            public_id, user_id, task_id, state, started_at, asked_at, expires_at, local_date, wrong_guesses
        ) values (
            gen_random_uuid(), p_user.id, p_task.id, 'active', p_now, p_now,
            p_now + coalesce(p_task.min_time, '0') + interval '1 hour', local_day(p_user, p_now), 0
        )
        returning * into v_attempt;
        perform announce_attempt('task.started', v_attempt);
    end if;
    return v_attempt;
end;
$$;

create or replace function earnest_private.end_attempt(
    p_attempt_id bigint,
    p_state earnest_private.attempt_state,
    p_reason text
)
returns void
language plpgsql
as $$
declare
    v_attempt task_attempts;
begin
    update task_attempts a set state = p_state, reason = p_reason, finished_at = clock() where a.id = p_attempt_id
    returning * into v_attempt;
    -- Only someone who has submitted an attempt is waiting to hear of it.
    perform announce_attempt('task.' || p_state, v_attempt, case
        when v_attempt.submitted_at is null then null
        when p_reason = 'not_a_member' then 'task_not_a_member'
        when v_attempt.reviewer is not null then 'task_rejected'
        else 'task_not_verified'
    end);
end;
$$;

create or replace function earnest_private.announce_attempt(
    p_type text,
    p_attempt earnest_private.task_attempts,
    p_template text default null
)
returns void
language plpgsql
as $$
begin
    perform announce(p_type, a.id::text, p_attempt.user_id, jsonb_build_object(
        'attempt_id', a.id, 'user_ref', a.user_ref, 'task', a.task, 'reason', a.reason
    ), p_template)
    from earnest.task_attempts a
    where a.id = p_attempt.public_id and a.user_ref is not null and (p_template is not null or may_have_subscribers());
end;
$$;

create or replace function earnest_private.expire_attempts()
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_ids bigint[] := array(
        select a.id
        from task_attempts a
        join users u on u.id = a.user_id
        where a.state = 'active' and a.expires_at <= v_now
        order by a.expires_at
        limit 200
        for no key update of u, a skip locked
    );
begin
    -- A real update of the users, or a REPEATABLE READ claim could go on with an attempt that has just expired.
    perform lock_holders(variadic array(select a.user_id from task_attempts a where a.id = any (v_ids)));
    perform end_attempt(id, 'expired', null) from unnest(v_ids) id;
    return cardinality(v_ids);
end;
$$;

-- An attempt with wrong guesses runs out by itself, or coming back would be a way to get new ones.
create or replace function earnest_private.erase_attempts(p_user_id bigint)
returns void
language sql
as $$
    update task_attempts a set proof = null, reason = null
    where a.user_id = p_user_id and a.claim_key_digest is not null;
    update task_attempts a set state = 'expired', finished_at = clock()
    where a.user_id = p_user_id and a.state = 'active' and coalesce(a.wrong_guesses, 0) = 0;
$$;
