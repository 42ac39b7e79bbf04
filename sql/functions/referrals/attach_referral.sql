create or replace function earnest.attach_referral(user_ref text, code text)
returns earnest.referrals
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := lock_user(user_ref);
    v_code referral_codes := find_code(checked_name('code', code));
    v_referral referrals := referral_of(v_user.id);
begin
    if v_referral.referrer_id = v_code.user_id then
        return describe_referral(v_referral.public_id);
    elsif v_referral.id is not null then
        perform fail('already_referred', user_ref);
    elsif v_code.user_id is null or v_code.retired_at is not null then
        perform fail('unknown_referral_code', code);
    end if;
    if v_user.former_ids <> '{}' then
        perform lock_past(v_user);
    end if;
    perform require_no_cycle(v_user, v_code.user_id);
    if v_user.suspended_at is not null then
        perform fail('user_suspended', user_ref);
    elsif not is_new(v_user) then
        perform fail('user_not_new', user_ref);
    end if;

    v_referral := record_referral(v_user.id, v_code.user_id, 'pending', clock());
    insert into follow_ups (queue, user_id, available_at) values ('referrals', v_user.id, v_referral.created_at);
    perform announce_referral(v_referral, 'attached') where may_have_subscribers();
    return describe_referral(v_referral.public_id);
end;
$$;

comment on function earnest.attach_referral is
    'Makes the owner of a code the referrer of a new user, for good. Repeating the call changes nothing.';

create or replace function earnest_private.is_new(p_user earnest_private.users)
returns boolean
language sql
as $$
    select p_user.joined_at + (current_policy()).new_for >= clock()
        and (p_user.former_ids = '{}' or not was_here_before(p_user, clock()));
$$;

-- Whether a former self shows that the user was not new at that time. One that the bot has just made does not.
create or replace function earnest_private.was_here_before(
    p_user earnest_private.users,
    p_at timestamptz,
    p_carried_id bigint default null
)
returns boolean
language plpgsql stable
as $$
begin
    return exists (
        select from users f
        where f.id = any (p_user.former_ids) and (
            f.erased_at is not null or f.joined_at + (current_policy()).new_for < p_at
            or nullif((referral_of(f.id)).id, p_carried_id) is not null
        )
    );
end;
$$;

-- Only someone who may have referred others can close a cycle. Those take turns on the policy's row, since two links
-- of one cycle need not share a user. The caller holds the referee, whose code is made under the same lock.
create or replace function earnest_private.require_no_cycle(p_referee earnest_private.users, p_referrer_id bigint)
returns void
language plpgsql
as $$
begin
    if p_referrer_id = p_referee.id or p_referee.former_ids <> '{}' or active_code(p_referee.id) is not null
        or exists (select from referrals r where r.referrer_id = p_referee.id) then
        update referral_policy p set only_row = true where p.only_row;
        if exists (select from unnest(p_referee.former_ids || p_referee.id) s where closes_cycle(s, p_referrer_id)) then
            perform fail('circular_referral', p_referee.user_ref);
        end if;
    end if;
end;
$$;

-- The caller holds the policy's row. Most referees have referred nobody, which spares the walk.
create or replace function earnest_private.closes_cycle(p_referee_id bigint, p_referrer_id bigint)
returns boolean
language plpgsql stable
as $$
declare
    v_id bigint := p_referrer_id;
begin
    if exists (select from referrals r where r.referrer_id = p_referee_id) then
        while v_id <> p_referee_id loop
            v_id := (referral_of(v_id)).referrer_id;
        end loop;
    end if;
    return v_id is not distinct from p_referee_id;
end;
$$;

create or replace function earnest_private.record_referral(
    p_referee_id bigint,
    p_referrer_id bigint,
    p_status earnest_private.referral_status,
    p_at timestamptz
)
returns earnest_private.referrals
language plpgsql
as $$
declare
    v_referral referrals;
begin
    insert into referrals (public_id, referee_id, referrer_id, status, created_at, after_transaction_id)
    values (gen_random_uuid(), p_referee_id, p_referrer_id, p_status, p_at, last_transaction_id())
    returning * into v_referral;
    update users u set is_referred = true where u.id = p_referee_id;
    perform note_status(v_referral, p_status, null);
    return v_referral;
end;
$$;

-- While a user is locked, this parts their transactions so far from all that follow, even at one instant.
create or replace function earnest_private.last_transaction_id()
returns bigint
language sql
as $$
    select coalesce(pg_sequence_last_value('ledger_transactions_id_seq'), 0);
$$;

-- For the payload of a /start link or a Mini App, which may as well be the app's own, or typed by anyone.
create or replace function earnest_private.try_referral(p_user earnest_private.users, p_payload text)
returns void
language plpgsql
as $$
begin
    if not p_user.is_referred and is_new(p_user) and (find_code(p_payload)).user_id <> p_user.id then
        begin
            perform earnest.attach_referral(p_user.user_ref, p_payload);
        exception when sqlstate 'EA000' then
            null;
        end;
    end if;
end;
$$;
