-- Someone who was erased comes back as a new user: reviving the holder would put a name on its ledger again.

create or replace function earnest_private.remember_identities(p_user earnest_private.users)
returns void
language sql
as $$
    -- A holder who only shared a Telegram id with this user has no successor, and keeps their own debts.
    update erased_identities i set user_id = p_user.id
    where i.user_id = any (p_user.former_ids)
        and p_user.id = any (with_successors(array[i.user_id]));

    select remember_identity(p_user.id, digest('user_ref', p_user.user_ref));
    select remember_identity(p_user.id, digest('telegram_id', p_user.telegram_id::text));
$$;

create or replace function earnest_private.remember_identity(p_user_id bigint, p_identity_digest uuid)
returns void
language sql strict
as $$
    insert into erased_identities (identity_digest, user_id) values (p_identity_digest, p_user_id)
    on conflict (identity_digest) do update set user_id = excluded.user_id;
$$;

-- The identity may be an erased holder's, or a Telegram id that a user has given up, who keeps their own debts.
create or replace function earnest_private.recognize_return(p_user_id bigint, p_identity_digest uuid)
returns void
language plpgsql
as $$
declare
    v_holder_id bigint := (select i.user_id from erased_identities i where i.identity_digest = p_identity_digest);
    v_holder users;
    v_was_known boolean;
begin
    -- An erasure that the snapshot hides makes this insert fail to serialize, where the read above would miss it.
    if has_fixed_snapshot() then
        insert into erased_identities values (p_identity_digest, p_user_id) on conflict do nothing;
        delete from erased_identities i where i.identity_digest = p_identity_digest and i.user_id = p_user_id;
    end if;
    if v_holder_id is null then
        return;
    end if;

    v_was_known := v_holder_id = any (past_of(p_user_id));
    perform share_past(v_holder_id, p_user_id);
    update users h set successor_id = coalesce(h.successor_id, p_user_id)
    where h.id = v_holder_id and h.erased_at is not null
    returning * into v_holder;
    if not found then
        delete from erased_identities i where i.identity_digest = p_identity_digest;
    end if;
    -- Nobody can lift a holder's suspension, so it passes on only once.
    perform pass_on_suspension(v_holder_id, p_user_id) where v_holder.id is null or not v_was_known;
    perform carry_debts(v_holder.id) where v_holder.successor_id = p_user_id;
end;
$$;
