create or replace function earnest.erase_user(user_ref text, out erased_at timestamptz)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users;
begin
    -- The strongest lock first: waiting here for an import, with no lock yet, delays none of the user's postings.
    perform from users u where u.user_ref = erase_user.user_ref for update;
    v_user := lock_user(user_ref);
    perform fail('withdrawal_open', user_ref, w.public_id::text)
    from withdrawal_requests w where w.user_id = v_user.id and w.finished_at is null;
    erased_at := clock();
    perform audit('user.erased', null, v_user.id, null, null);

    perform remember_identities(v_user);
    update users u
    set user_ref = null, telegram_id = null, joined_at = null, suspension_reason = null,
        timezone = null, previous_timezone = null, timezone_changed_at = null, held_date = null, held_until = null,
        erased_at = erase_user.erased_at
    where u.id = v_user.id;
    perform forget_telegram_updates(v_user.telegram_id);
    -- An update that was being handled as the id was linked has left a stranger's event.
    perform adopt_events(v_user.id, v_user.telegram_id);
    perform delete_personal_rows(v_user.id);
    -- Nobody can lift this suspension any more, so they would never be posted.
    perform take_back_pending_rewards(v_user.id, 'erased while suspended') where v_user.suspended_at is not null;

    -- The deletes may have missed samples that were committed after the snapshot.
    if has_fixed_snapshot() then
        insert into unswept_erasures (user_id) values (v_user.id);
    end if;
end;
$$;

comment on function earnest.erase_user is
    'Deletes a user''s profile, samples, reactions, messages, memos, proofs, referral codes and destinations. Their '
    'ledger, claims, referrals and withdrawals stay under an anonymous holder. If they return, they start with no '
    'money, but with their debts, their suspension and their past claims. Refused while a withdrawal is open.';

create or replace function earnest_private.delete_personal_rows(p_user_id bigint)
returns void
language sql
as $$
    select lock_shared_rows(p_user_id);
    select redact_shared_events(p_user_id);
    select delete_messages(array(
        select m.id from outbox_messages m where m.user_id = p_user_id
        union all
        select m.id from outbox_messages m where m.other_user_id = p_user_id
    ));
    delete from telegram_chats c where c.user_id = p_user_id;
    delete from profiles p where p.user_id = p_user_id;
    delete from user_tokens t where t.user_id = p_user_id;
    delete from reminder_deliveries d where d.reminder_id = any (array(select r.id from reminders r))
        and d.user_id = p_user_id;
    select erase_attempts(p_user_id);
    select erase_destinations(p_user_id);
    delete from referral_codes c where c.user_id = p_user_id and c.retired_at is null;
    delete from referral_codes c where c.user_id = p_user_id and c.retired_at is not null;
    delete from arrival_queue q where q.user_id = p_user_id;
    delete from arrival_reactions r where r.user_id = p_user_id;
    delete from missed_rewards m where m.user_id = p_user_id;
    delete from task_subtotals s where s.user_id = p_user_id;
    delete from samples s where s.user_id = p_user_id;
    delete from ledger_memos m where m.from_user_id = p_user_id;
    delete from ledger_memos m where m.to_user_id = p_user_id;
    delete from idempotency_records r where r.user_id = p_user_id;
    delete from idempotency_records r where r.other_user_id = p_user_id;
$$;

-- The user's lock does not guard these: the other side of a transfer may be being erased, and a worker settles a batch
-- of many users' events. So all take them in the order of their ids.
create or replace function earnest_private.lock_shared_rows(p_user_id bigint)
returns void
language plpgsql
as $$
begin
    perform from outbox_messages m
    where m.id = any (array(
        select o.id from outbox_messages o where o.user_id = p_user_id
        union all
        select o.id from outbox_messages o where o.other_user_id = p_user_id
    ))
    order by m.id for update;
    perform from ledger_memos m
    where m.transaction_id = any (array(
        select o.transaction_id from ledger_memos o where o.from_user_id = p_user_id
        union all
        select o.transaction_id from ledger_memos o where o.to_user_id = p_user_id
    ))
    order by m.transaction_id for update;
    perform from idempotency_records r
    where (r.scope, r.actor, r.key_digest) in (
        select o.scope, o.actor, o.key_digest from idempotency_records o where o.user_id = p_user_id
        union all
        select o.scope, o.actor, o.key_digest from idempotency_records o where o.other_user_id = p_user_id
    )
    order by r.scope, r.actor, r.key_digest for update;
end;
$$;

create or replace function earnest_private.sweep_erasures()
returns integer
language plpgsql
as $$
declare
    v_user_id bigint;
begin
    delete from unswept_erasures e
    where e.user_id = (select n.user_id from unswept_erasures n limit 1 for update skip locked)
    returning e.user_id into v_user_id;
    if not found then
        return 0;
    end if;
    perform delete_personal_rows(v_user_id);
    return 1;
end;
$$;
