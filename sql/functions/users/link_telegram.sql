create or replace function earnest_private.link_telegram(p_user_id bigint, p_telegram_id bigint)
returns void
language plpgsql
as $$
begin
    perform remember_identity(u.id, digest('telegram_id', u.telegram_id::text)) from users u where u.id = p_user_id;
    -- Telegram promises ids of at most 52 bits, which is what lets JSON carry them as numbers.
    update users u set telegram_id = checked_range('telegram_id', p_telegram_id, 1, (1::bigint << 53) - 1)
    where u.id = p_user_id;
    -- A block was the old account's.
    delete from telegram_chats c where c.user_id = p_user_id;
    perform adopt_events(p_user_id, p_telegram_id);
    perform recognize_return(p_user_id, digest('telegram_id', p_telegram_id::text));
exception when unique_violation then
    perform fail('telegram_id_taken', p_telegram_id::text);
end;
$$;

-- Raises no_data_found if others came to be touched during the wait. Catch that as lock_in_order() says, and try again.
create or replace function earnest_private.lock_for_linking(p_user_ref text, p_telegram_id bigint)
returns void
language plpgsql strict
as $$
declare
    v_ids bigint[] := touched_by_linking(p_user_ref, p_telegram_id);
begin
    if v_ids = '{}' then
        return;
    end if;
    perform lock_in_order(v_ids);
    if not touched_by_linking(p_user_ref, p_telegram_id) <@ v_ids then
        raise no_data_found;
    end if;
end;
$$;

-- Everyone whom giving this user that account may change. They are locked at once, to keep the lock order.
create or replace function earnest_private.touched_by_linking(p_user_ref text, p_telegram_id bigint)
returns bigint[]
language plpgsql
as $$
declare
    v_to_id bigint := (select u.id from users u where u.user_ref = p_user_ref);
    v_from_id bigint := coalesce(
        (select u.id from users u where u.telegram_id = p_telegram_id limit 1),
        (select i.user_id from erased_identities i where i.identity_digest = digest('telegram_id', p_telegram_id::text))
    );
begin
    if v_from_id <> v_to_id then
        return with_successors(array(
            select unnest(p.id || referrers_of(p.id, 3)) from unnest(past_of(v_from_id) || past_of(v_to_id)) p (id)
        ));
    end if;
    return array[]::bigint[];
end;
$$;
