-- It takes the secret's SHA-256, so that a server that logs statements logs no secret.
create or replace function earnest.record_postback(
    task text,
    secret_digest bytea,
    user_ref text default null,
    telegram_id bigint default null,
    attempt uuid default null,
    event_id text default null,
    amount numeric default null,
    status text default null
)
returns earnest.postback
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_task tasks := (select t from tasks t where t.name = task and t.verified_by = 'postback');
    v_event text := 'event ' || checked_optional_name('event_id', event_id);
begin
    if (v_task.secret_digest = postback_digest(secret_digest)) is not true then
        perform fail('wrong_postback_secret');
    end if;
    perform set_config('earnest.api_key', 'postback', true);

    return case postback_meaning(status)
        when 'ignore' then row('ignored', null, false)::earnest.postback
        when 'reverse' then reverse_postback(v_task, coalesce(v_event, event_of_attempt(v_task, attempt)))
        else pay_postback(v_task, lock_postback_user(v_task, user_ref, telegram_id, attempt), attempt, v_event, amount)
    end;
end;
$$;

comment on function earnest.record_postback is
    'Takes an ad network''s or offerwall''s word. With an event_id it pays that event once, and a reversal takes it '
    'back; without, it completes the user''s active attempt. amount may be less than the task''s. The outcome is '
    '"paid", "reversed", "ignored", or why nothing was paid.';

create or replace function earnest_private.postback_meaning(p_status text)
returns text
language sql
as $$
    select case
        when p_status is null or lower(p_status) in ('1', 'approved', 'completed', 'valued') then 'pay'
        when lower(p_status) in ('0', 'rejected', 'reversed', 'chargeback') then 'reverse'
        when lower(p_status) in ('pending', 'non_valued', 'not_valued') then 'ignore'
        else fail('invalid_argument', 'status',
            'one of 1, approved, completed, valued; 0, rejected, reversed, chargeback; pending, non_valued, not_valued',
            p_status)
    end;
$$;

create or replace function earnest_private.lock_postback_user(
    p_task earnest_private.tasks,
    p_user_ref text,
    p_telegram_id bigint,
    p_attempt uuid
)
returns earnest_private.users
language plpgsql
as $$
declare
    v_user_ref text := p_user_ref;
begin
    if num_nonnulls(p_user_ref, p_telegram_id, p_attempt) = 0 then
        perform fail('missing_argument', 'one of user_ref, telegram_id and attempt');
    elsif num_nonnulls(p_user_ref, p_telegram_id, p_attempt) > 1 then
        perform fail('conflicting_arguments', 'a postback names its user by one of user_ref, telegram_id and attempt');
    elsif p_attempt is not null then
        v_user_ref := coalesce(
            (select a.user_ref from earnest.task_attempts a where a.id = p_attempt and a.task = p_task.name),
            fail('unknown_attempt', p_attempt::text)
        );
    elsif p_telegram_id is not null then
        v_user_ref := coalesce(
            (select u.user_ref from users u where u.telegram_id = p_telegram_id),
            fail('unknown_user', p_telegram_id::text)
        );
    end if;
    return lock_user(v_user_ref);
end;
$$;

-- Without an event of its own, a postback is known by the attempt that it completes.
create or replace function earnest_private.pay_postback(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_attempt uuid,
    p_event text,
    p_amount numeric
)
returns earnest.postback
language plpgsql
as $$
declare
    v_attempt task_attempts := active_attempt(p_task.id, p_user.id, clock());
    v_event uuid := digest('postback', coalesce(p_event, 'attempt ' || coalesce(p_attempt, v_attempt.public_id)));
    v_amount numeric := checked_money('amount', coalesce(p_amount, p_task.amount), find_currency(p_task.currency));
    v_id uuid;
    v_outcome text := 'no_attempt';
begin
    if v_event is null then
        return row(v_outcome, null, false)::earnest.postback;
    end if;
    insert into task_postbacks (task_id, event_digest, user_id, received_at, outcome)
    values (p_task.id, v_event, p_user.id, clock(), v_outcome)
    on conflict do nothing;
    if not found then
        return (
            select row(b.outcome, b.transaction_public_id, true)::earnest.postback
            from task_postbacks b where b.task_id = p_task.id and b.event_digest = v_event
        );
    elsif v_amount > p_task.amount then
        perform fail('invalid_argument', 'amount', format('at most the task''s %s', p_task.amount), p_amount::text);
    end if;

    if p_event is not null or coalesce(p_attempt, v_attempt.public_id) = v_attempt.public_id then
        select c.transaction_id, coalesce(c.objection, 'paid') into v_id, v_outcome
        from complete_or_fail(p_task, p_user, v_attempt, v_amount) c;
        update task_postbacks b set outcome = v_outcome, transaction_public_id = v_id
        where b.task_id = p_task.id and b.event_digest = v_event;
    end if;
    return row(v_outcome, v_id, false)::earnest.postback;
end;
$$;

-- Null if the attempt was paid under an event_id, which its reversal must then give too.
create or replace function earnest_private.event_of_attempt(p_task earnest_private.tasks, p_attempt uuid)
returns text
language sql stable
as $$
    select 'attempt ' || p_attempt
    where not exists (select from task_attempts a where a.public_id = p_attempt and a.state = 'completed') or exists (
        select from task_postbacks b
        where b.task_id = p_task.id and b.event_digest = digest('postback', 'attempt ' || p_attempt)
    );
$$;

-- A reversal that overtakes its event is kept, so that the event pays nothing.
create or replace function earnest_private.reverse_postback(p_task earnest_private.tasks, p_event text)
returns earnest.postback
language plpgsql
as $$
declare
    v_event uuid := digest('postback', coalesce(p_event, fail('missing_argument', 'in a reversal, event_id')));
    v_id uuid;
begin
    insert into task_postbacks (task_id, event_digest, received_at, outcome)
    values (p_task.id, v_event, clock(), 'reversed')
    on conflict do nothing;

    select b.transaction_public_id into v_id from task_postbacks b
    where b.task_id = p_task.id and b.event_digest = v_event;
    perform take_back(v_id, 'the network reversed it') where v_id is not null;
    update task_postbacks b set reversed_at = clock()
    where b.task_id = p_task.id and b.event_digest = v_event and b.reversed_at is null;
    return row('reversed', v_id, not found)::earnest.postback;
end;
$$;

create or replace view earnest.postbacks as
select t.name as task, u.user_ref, b.outcome, b.transaction_public_id as transaction_id, b.received_at, b.reversed_at
from earnest_private.task_postbacks b
join earnest_private.tasks t on t.id = b.task_id
left join earnest_private.users u on u.id = b.user_id;

comment on view earnest.postbacks is 'Every event that a network reported, and whether it paid.';
