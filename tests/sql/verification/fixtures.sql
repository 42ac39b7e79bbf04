-- Plays Telegram's side of the membership checks. The fixtures of tests/sql/telegram play the rest.

-- Answers the check that is due, and lets the worker act on it. Returns what was asked, or null if nothing was.
create function tests.check_answer(
    p_member jsonb,
    p_status integer default 200,
    p_description text default null,
    p_takes interval default '0',
    p_acts boolean default true
)
returns jsonb
language plpgsql
as $$
declare
    v_token uuid := gen_random_uuid();
    v_call record;
begin
    perform tests.bot_wait('1 second');
    v_call := earnest.claim_telegram_call(1, v_token);
    assert v_call.method is null or v_call.method = 'getChatMember', v_call.method;
    perform tests.bot_wait(p_takes);
    perform earnest.settle_telegram_call(1, v_token, v_call.message_id, p_status, p_description, result => p_member)
    where v_call.message_id is not null;
    perform tests.drain('memberships') where p_acts;
    return v_call.parameters;
end;
$$;

-- A chat_member update, made by an administrator.
create function tests.check_change(
    p_telegram_id bigint,
    p_member jsonb default '{"status": "left"}',
    p_ago interval default '0',
    p_chat jsonb default '{"id": -100, "username": "news"}'
)
returns void
language sql
as $$
    select tests.bot_receive(jsonb_build_object('chat_member', jsonb_build_object(
        'chat', p_chat, 'from', '{"id": 777}'::jsonb,
        'date', floor(extract(epoch from earnest_private.clock() - p_ago)),
        'new_chat_member', p_member || jsonb_build_object('user', jsonb_build_object('id', p_telegram_id))
    )));
    select tests.drain('memberships');
$$;

-- The user "u" and that id claims the task, and Telegram says so. Returns the attempt's state and reason.
create function tests.check_claim(
    p_telegram_id bigint,
    p_task text,
    p_member jsonb default '{"status": "member"}',
    p_status integer default 200,
    p_description text default null
)
returns text
language plpgsql
as $$
declare
    v_user_ref text := (earnest.upsert_user('u' || p_telegram_id, telegram_id => p_telegram_id)).user_ref;
    v_attempt uuid := (earnest.claim_task(v_user_ref, p_task, gen_random_uuid()::text)).attempt_id;
begin
    perform tests.check_answer(p_member, p_status, p_description);
    return (select concat_ws(' ', a.state, a.reason) from earnest.get_attempt(v_attempt) a);
end;
$$;
