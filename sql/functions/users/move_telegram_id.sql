create or replace function earnest.move_telegram_id(user_ref text, telegram_id bigint)
returns earnest.users
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_id bigint := checked_range('telegram_id', telegram_id, 1, (1::bigint << 53) - 1);
    v_from users := (select u from users u where u.telegram_id = v_id);
    v_to users;
begin
    if v_id is null then
        perform fail('missing_argument', 'telegram_id');
    end if;
    loop
        begin
            perform lock_for_linking(user_ref, v_id);
            exit;
        exception when no_data_found then
            continue;
        end;
    end loop;
    perform lock_users(array[v_from.user_ref, user_ref]);
    v_to := lock_user(user_ref);
    -- If a rival has moved the id to a third user, who is not locked, upsert_user refuses it.
    v_from := (select u from users u where u.user_ref = v_from.user_ref and u.telegram_id = v_id);
    if v_from.id is null or v_from.id = v_to.id then
        return earnest.upsert_user(user_ref, telegram_id => v_id);
    end if;
    if exists (select from earnest.balances(v_from.user_ref) b where b.balance < 0) then
        perform fail('telegram_id_in_debt', v_from.user_ref);
    end if;

    update users u set telegram_id = null where u.id = v_from.id;
    perform share_past(v_from.id, v_to.id);
    perform pass_on_suspension(v_from.id, v_to.id);
    perform link_telegram(v_to.id, v_id);
    perform move_chat(v_from.id, v_to.id);
    perform audit('user.telegram_id_taken', null, v_from.id, null, null);
    perform audit('user.telegram_id_given', null, v_to.id, null, null);
    return describe_user(user_ref);
end;
$$;

comment on function earnest.move_telegram_id is
    'Gives a user a Telegram id that another may have, with its chat, its past claims, any suspension and, if the user '
    'is new, its referral. The other user keeps their balance and streaks. Refused while they are in debt.';

create or replace function earnest_private.move_chat(p_from_id bigint, p_to_id bigint)
returns void
language sql
as $$
    update telegram_chats c set user_id = p_to_id where c.user_id = p_from_id;

    insert into profiles as p (user_id, display_name, language, muted)
    select p_to_id, f.display_name, f.language, f.muted from profiles f where f.user_id = p_from_id
    on conflict (user_id) do update
    set display_name = coalesce(p.display_name, excluded.display_name),
        language = coalesce(p.language, excluded.language), muted = p.muted or excluded.muted;

    -- What the account said names the old user and is the new one's, so erasing either deletes it.
    update outbox_messages m set user_id = p_to_id, other_user_id = coalesce(m.other_user_id, p_from_id)
    where m.user_id = p_from_id and m.payload ->> 'type' = 'telegram.update';
$$;
