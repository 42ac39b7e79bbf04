-- Someone who was erased comes back as a new user: reviving the holder would put a name on its ledger again.

create or replace function earnest_private.remember_identities(p_user earnest_private.users)
returns void
language sql
as $$
    -- A holder who only shared a Telegram id with this user has no successor, and keeps their own debts.
    update erased_identities i set user_id = p_user.id
    where i.user_id = any (p_user.former_ids)
        and p_user.id = any (with_successors(array[i.user_id]));

    insert into erased_identities (identity_digest, user_id)
    select d, p_user.id
    from unnest(array[digest('user_ref', p_user.user_ref), digest('telegram_id', p_user.telegram_id::text)]) d
    where d is not null
    on conflict (identity_digest) do update set user_id = excluded.user_id;
$$;

create or replace function earnest_private.recognize_return(p_user_id bigint, p_identity_digest uuid)
returns void
language plpgsql
as $$
declare
    v_holder_id bigint := (select i.user_id from erased_identities i where i.identity_digest = p_identity_digest);
    v_holder users;
begin
    -- An erasure that the snapshot hides makes this insert fail to serialize, where the read above would miss it.
    if has_fixed_snapshot() then
        insert into erased_identities values (p_identity_digest, p_user_id) on conflict do nothing;
        delete from erased_identities i where i.identity_digest = p_identity_digest and i.user_id = p_user_id;
    end if;
    if v_holder_id is null then
        return;
    end if;

    update users h set successor_id = coalesce(h.successor_id, p_user_id) where h.id = v_holder_id
    returning * into v_holder;
    update users u
    set former_ids = array(select distinct unnest(u.former_ids || v_holder.former_ids || v_holder.id)),
        suspended_at = coalesce(u.suspended_at, v_holder.suspended_at)
    where u.id = p_user_id and v_holder.id <> all (u.former_ids);
    perform carry_debts(v_holder.id) where v_holder.successor_id = p_user_id;
end;
$$;
