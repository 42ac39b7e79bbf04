-- Users who have had the same name or Telegram account are one person, and share a past: each has all the others in
-- former_ids, in order. What one of them has claimed counts for all.

-- The user, and all who share their past.
create or replace function earnest_private.past_of(p_user_id bigint)
returns bigint[]
language plpgsql stable
as $$
begin
    return (select u.former_ids || u.id from users u where u.id = p_user_id);
end;
$$;

-- The second user has come by a name or an account of the first's.
create or replace function earnest_private.share_past(p_from_id bigint, p_to_id bigint)
returns void
language plpgsql
as $$
declare
    v_theirs bigint[];
    v_ours bigint[];
    v_all bigint[];
begin
    perform lock_pasts(p_from_id, p_to_id);
    v_theirs := past_of(p_from_id);
    v_ours := past_of(p_to_id);
    if p_from_id <> all (v_ours) then
        v_all := array(select unnest(v_theirs || v_ours) order by 1);
        update users u set former_ids = array_remove(v_all, u.id) where u.id = any (v_all);
        insert into shared_pasts (first_user_id) values (v_all[1]) on conflict do nothing;
        perform reject_doubled_referrals(v_theirs, v_ours);
    end if;
    perform carry_referral(p_from_id, p_to_id);
end;
$$;

-- Starts again if either past has grown during the wait, since the newcomer may be earlier in the lock order.
create or replace function earnest_private.lock_pasts(p_from_id bigint, p_to_id bigint)
returns void
language plpgsql
as $$
declare
    v_ids bigint[] := past_of(p_from_id) || past_of(p_to_id);
begin
    perform lock_in_order(v_ids);
    if not past_of(p_from_id) || past_of(p_to_id) <@ v_ids then
        raise no_data_found;
    end if;
exception when no_data_found then
    perform lock_pasts(p_from_id, p_to_id);
end;
$$;

create or replace function earnest_private.pass_on_suspension(p_from_id bigint, p_to_id bigint)
returns void
language sql
as $$
    update users u set suspended_at = f.suspended_at, suspension_reason = f.suspension_reason
    from users f
    where u.id = p_to_id and u.suspended_at is null and f.id = p_from_id and f.suspended_at is not null;
$$;

-- Whoever asks what a locked user with former_ids has had, in order to pay them, first takes their turn here: the
-- others hold only their own rows. A real update, as in lock_user().
create or replace function earnest_private.lock_past(p_user earnest_private.users)
returns void
language plpgsql
as $$
begin
    update shared_pasts p set first_user_id = p.first_user_id
    where p.first_user_id = least(p_user.id, p_user.former_ids[1]);
end;
$$;

-- For steps. False, without waiting, if another of them is being paid.
create or replace function earnest_private.try_lock_past(p_user earnest_private.users)
returns boolean
language plpgsql
as $$
begin
    perform from shared_pasts p where p.first_user_id = least(p_user.id, p_user.former_ids[1])
    for no key update skip locked;
    if not found then
        return false;
    end if;
    perform lock_past(p_user);
    return true;
end;
$$;
