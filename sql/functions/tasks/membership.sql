-- A channel task pays once Telegram says that the user is in the chat. The answer goes through a queue, so that the
-- sender never waits for a user.

-- p_question is "joined", or "stayed" for the second look. That asks about the account and the chat that the first
-- did, since the user's Telegram id and the task's chat may have changed.
create or replace function earnest_private.request_membership_check(
    p_task earnest_private.tasks,
    p_attempt earnest_private.task_attempts,
    p_question text,
    p_at timestamptz,
    p_expires_at timestamptz
)
returns boolean
language sql
as $$
    select enqueue(
        'telegram:checks', p_question || ' ' || p_attempt.public_id, p_attempt.user_id,
        coalesce(
            (membership_check(p_attempt.public_id, 'joined')).payload,
            jsonb_build_object('chat_id', p_task.chat, 'user_id', u.telegram_id, 'attempt', p_attempt.public_id)
        ) || jsonb_build_object('question', p_question),
        p_expires_at, p_available_at => p_at
    )
    from users u where u.id = p_attempt.user_id;
$$;

create or replace function earnest_private.membership_check(p_attempt uuid, p_question text)
returns earnest_private.outbox_messages
language sql stable
as $$
    select * from outbox_messages m where m.public_id = message_id('telegram:checks', p_question || ' ' || p_attempt);
$$;

-- Of a ChatMember. Null for a status that Telegram has not documented.
create or replace function earnest_private.is_in_chat(p_member jsonb)
returns boolean
language sql immutable
as $$
    select case
        when p_member ->> 'status' in ('creator', 'administrator', 'member') then true
        when p_member ->> 'status' in ('left', 'kicked') then false
        when p_member ->> 'status' = 'restricted' then p_member @> '{"is_member": true}'
    end;
$$;

-- Asking changes nothing, so a check may be repeated. But Telegram sometimes refuses one for a real member, and a user
-- who is waiting had better hear that and try again. Any other refusal is for the operator to see.
create or replace function earnest_private.check_outcome(
    p_message earnest_private.outbox_messages,
    p_status_code integer,
    p_description text
)
returns earnest_private.attempt_outcome
language sql immutable
as $$
    select case
        when p_status_code = 200 then 'delivered'::attempt_outcome
        when p_status_code = 429 then null
        when p_message.payload ->> 'question' = 'stayed' or (p_status_code in (400, 403)) is not true then 'failed'
        when p_description ~ '(member|user) not found|PARTICIPANT_ID_INVALID' then 'unwanted'
        else 'rejected'
    end;
$$;

-- p_is_member is null if Telegram would not say.
create or replace function earnest_private.note_membership(p_user_id bigint, p_attempt uuid, p_is_member boolean)
returns void
language sql
as $$
    insert into follow_ups (queue, user_id, subject, is_member, available_at)
    values ('memberships', p_user_id, p_attempt, p_is_member, clock());
$$;

-- An answer to the second look that comes after the time is up may tell of a departure that was allowed.
create or replace function earnest_private.note_check(
    p_message earnest_private.outbox_messages,
    p_member jsonb,
    p_now timestamptz
)
returns void
language sql
as $$
    select note_membership(p_message.user_id, (p_message.payload ->> 'attempt')::uuid, is_in_chat(p_member))
    where p_message.payload ->> 'question' = 'joined' or p_now < p_message.expires_at;
$$;

-- For a chat_member update. It counts by its own date, however late it is handled, and from the second in which
-- Telegram was first asked: the user may leave before the reward is paid. An erasure deletes the checks.
create or replace function earnest_private.note_departure(p_change jsonb)
returns void
language plpgsql
as $$
declare
    v_account jsonb := p_change #> '{new_chat_member,user,id}';
    v_left_at timestamptz;
begin
    if is_in_chat(p_change -> 'new_chat_member') is not false or is_telegram_id(v_account) is not true then
        return;
    end if;
    v_left_at := to_timestamp((p_change ->> 'date')::bigint);

    perform note_membership(a.user_id, a.public_id, false)
    from task_attempts a
    join tasks t on t.id = a.task_id
    cross join membership_check(a.public_id, 'joined') joined
    cross join membership_check(a.public_id, 'stayed') stayed
    cross join coalesce(stayed.payload, joined.payload, jsonb_build_object('chat_id', t.chat)) c (asked)
    where a.account_digest = digest('telegram_id', v_account::text)
        and (v_left_at < a.stay_until or a.state = 'active' and t.must_stay is not null)
        and v_left_at + interval '1 second' > coalesce(joined.attempted_at, a.finished_at)
        and lower((c.asked ->> 'chat_id') collate "C")
            in (p_change #>> '{chat,id}', '@' || lower((p_change #>> '{chat,username}') collate "C"));
end;
$$;

create or replace function earnest_private.follow_up_memberships()
returns integer
language sql
as $$
    select follow_up('memberships');
$$;

-- Returns when to try again, or null once it is done.
create or replace function earnest_private.apply_membership(p_news earnest_private.follow_ups)
returns timestamptz
language plpgsql
as $$
declare
    v_attempt task_attempts;
begin
    if not try_lock_holders(p_news.user_id) then
        return shortly();
    end if;
    v_attempt := find_attempt(p_news.subject);

    if v_attempt.state = 'active' and p_news.is_member then
        perform complete_membership(v_attempt);
    elsif v_attempt.state = 'active' then
        perform end_attempt(
            v_attempt.id, 'failed', case when not p_news.is_member then 'not_a_member' else 'could_not_be_checked' end
        );
    elsif v_attempt.stay_until is not null and not p_news.is_member then
        perform take_back(c.transaction_public_id, 'left the channel')
        from task_completions c where c.attempt_id = v_attempt.id;
    end if;
    return null;
end;
$$;

-- The second look is made before the time is up, and dropped after it: leaving then is no offence.
create or replace function earnest_private.complete_membership(p_attempt earnest_private.task_attempts)
returns void
language plpgsql
as $$
declare
    v_task tasks := (select t from tasks t where t.id = p_attempt.task_id);
    v_user users := (select u from users u where u.id = p_attempt.user_id);
    v_until timestamptz := clock() + v_task.must_stay;
begin
    if (complete_or_fail(v_task, v_user, p_attempt)).objection is null and v_until is not null then
        update task_attempts a set stay_until = v_until where a.id = p_attempt.id;
        perform request_membership_check(
            v_task, p_attempt, 'stayed', v_until - least(v_task.must_stay / 10, '1 hour'), v_until
        );
    end if;
end;
$$;
