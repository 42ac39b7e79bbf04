-- Plays Telegram and the worker for the bot 1, on a stopped clock.
create sequence tests.bot_update_ids;

create function tests.bot_wait(p_time interval)
returns void
language sql
as $$
    select tests.set_clock(earnest_private.clock() + p_time);
$$;

create function tests.bot_receive(p_update jsonb)
returns void
language sql
as $$
    select earnest.record_telegram_update(
        jsonb_build_object('update_id', nextval('tests.bot_update_ids')) || p_update, 1
    );
    select earnest.run_step('telegram-updates');
$$;

-- What a message and a change of membership have in common.
create function tests.bot_private(p_id bigint, p_from jsonb default '{}')
returns jsonb
language sql
as $$
    select jsonb_build_object(
        'chat', jsonb_build_object('id', p_id, 'type', 'private'),
        'from', jsonb_build_object('id', p_id, 'first_name', 'Ann') || p_from,
        'date', floor(extract(epoch from earnest_private.clock()))
    );
$$;

-- Claims a call and reports that status for it, or none. Returns its parameters, or null if no call may be made now.
create function tests.bot_call(p_status integer default 200, p_description text default null, p_retry_after int = null)
returns jsonb
language plpgsql
as $$
declare
    v_token uuid := gen_random_uuid();
    v_call record := earnest.claim_telegram_call(1, v_token);
begin
    perform earnest.settle_telegram_call(1, v_token, v_call.message_id, p_status, p_description, p_retry_after)
    where v_call.message_id is not null;
    return v_call.parameters;
end;
$$;

-- Delivers all that is due, a second apart. A membership check learns nothing.
create function tests.bot_calls()
returns setof jsonb
language plpgsql
as $$
declare
    v_call jsonb;
begin
    loop
        perform tests.bot_wait('1 second');
        v_call := tests.bot_call();
        exit when v_call is null;
        return next v_call;
    end loop;
end;
$$;

create function tests.bot_texts()
returns text[]
language sql
as $$
    select array(select c ->> 'text' from tests.bot_calls() c);
$$;

-- The user writes. Returns the bot's first call after that.
create function tests.bot_ask(p_id bigint, p_text text, p_from jsonb default '{}')
returns jsonb
language sql
as $$
    select tests.bot_receive(
        jsonb_build_object('message', tests.bot_private(p_id, p_from) || jsonb_build_object('text', p_text))
    );
    select jsonb_agg(c) -> 0 from tests.bot_calls() c;
$$;

create function tests.bot_tap(p_id bigint, p_data text)
returns text[]
language sql
as $$
    select tests.bot_receive(jsonb_build_object(
        'callback_query', jsonb_build_object('id', '9', 'from', jsonb_build_object('id', p_id), 'data', p_data)
    ));
    select tests.bot_texts();
$$;

-- Taps the button with that action for a task.
create function tests.bot_press(p_id bigint, p_action text, p_task text)
returns jsonb[]
language sql
as $$
    select tests.bot_receive(jsonb_build_object('callback_query', jsonb_build_object(
        'id', '9', 'from', jsonb_build_object('id', p_id), 'data', concat_ws(':', 'earnest', p_action, t.id)
    )))
    from earnest_private.tasks t where t.name = p_task;
    select array(select c from tests.bot_calls() c where c ? 'text');
$$;

create function tests.bot_membership(p_id bigint, p_status text, p_date bigint, p_update_id bigint)
returns void
language sql
as $$
    select tests.bot_receive(jsonb_build_object(
        'update_id', p_update_id,
        'my_chat_member', tests.bot_private(p_id)
            || jsonb_build_object('date', p_date, 'new_chat_member', jsonb_build_object('status', p_status))
    ));
$$;

create function tests.bot_reaches(p_user_ref text)
returns boolean
language sql
as $$
    select earnest.send_message(p_user_ref, 'Are you there?', gen_random_uuid()::text);
    select tests.bot_texts() = '{Are you there?}';
$$;

create function tests.bot_subscribe()
returns void
language sql
as $$
    select earnest.create_webhook('app', 'https://app.example/', convert_to(repeat('x', 80), 'UTF8'));
$$;

create function tests.bot_events(p_type text)
returns setof jsonb
language sql
as $$
    select m.payload -> 'data' from earnest_private.outbox_messages m where m.payload ->> 'type' = p_type order by m.id;
$$;
