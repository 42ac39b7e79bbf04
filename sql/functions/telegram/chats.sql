-- The user for a Telegram account that has none, locked. An app may already have reported samples under this name.
create or replace function earnest_private.create_telegram_user(p_telegram_id bigint)
returns earnest_private.users
language plpgsql
as $$
declare
    v_user_ref text := 'telegram:' || p_telegram_id;
begin
    if (lock_or_create_user(v_user_ref, null, p_telegram_id)).telegram_id <> p_telegram_id then
        perform fail('telegram_id_taken', p_telegram_id::text);
    end if;
    perform earnest.upsert_user(v_user_ref, telegram_id => p_telegram_id);
    return find_user(v_user_ref);
end;
$$;

-- p_reason is null for reachable. Updates may come out of order, so one older than the last is ignored. Their dates are
-- whole seconds, within which their ids tell the order. News with no date always counts.
create or replace function earnest_private.set_reachability(
    p_user earnest_private.users,
    p_reason text,
    p_date bigint,
    p_update_id bigint default null
)
returns void
language plpgsql
as $$
declare
    v_chat telegram_chats;
begin
    insert into telegram_chats (user_id) values (p_user.id) on conflict do nothing;
    select * into v_chat from telegram_chats c where c.user_id = p_user.id for update;
    if (p_date, p_update_id) < (v_chat.heard_at, v_chat.heard_update_id) then
        return;
    end if;

    update telegram_chats c
    set unreachable_reason = p_reason, has_started = c.has_started or p_reason is null,
        heard_at = coalesce(p_date, c.heard_at), heard_update_id = coalesce(p_update_id, c.heard_update_id)
    where c.user_id = p_user.id;
    if (p_reason is null) <> (v_chat.unreachable_reason is null) then
        perform emit_event(
            case when p_reason is null then 'telegram.reachable' else 'telegram.unreachable' end,
            gen_random_uuid()::text, p_user.id, jsonb_build_object('user_ref', p_user.user_ref, 'reason', p_reason)
        );
    end if;
end;
$$;

-- Who may be sent what they did not ask for.
create or replace view earnest_private.listeners as
select u.id as user_id, (select p.language from earnest_private.profiles p where p.user_id = u.id)
from earnest_private.users u
-- A plan that expects few rows would read all of a joined table for each user. Given "is not null", it would look for
-- one user among all Telegram ids.
where num_nulls(u.telegram_id) = 0 and u.suspended_at is null
    and (select c.unreachable_reason from earnest_private.telegram_chats c where c.user_id = u.id) is null
    and (select p.muted from earnest_private.profiles p where p.user_id = u.id) is not true;

-- News that Earnest volunteers goes only to those who have started the bot.
create or replace function earnest_private.notify(p_user_id bigint, p_key text, p_payload jsonb, p_lasts interval)
returns void
language plpgsql
as $$
begin
    perform enqueue('telegram:notices', p_key, p_user_id, p_payload, clock() + p_lasts)
    from telegram_chats c
    where c.user_id = p_user_id and c.has_started and exists (select from listeners l where l.user_id = p_user_id);
end;
$$;
