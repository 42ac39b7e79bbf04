create or replace function earnest.attach_referral(user_ref text, code text)
returns earnest.referrals
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := lock_user(user_ref);
    v_code referral_codes := matching_code(checked_name('code', code));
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
    elsif not is_new_user(v_user) then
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

create or replace function earnest_private.is_new_user(p_user earnest_private.users)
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
    perform note_referral_status(v_referral, p_status, null);
    perform tally_referral(p_referrer_id, 1, (p_status = 'active')::integer);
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
    if not p_user.is_referred and is_new_user(p_user) and (matching_code(p_payload)).user_id <> p_user.id then
        begin
            perform earnest.attach_referral(p_user.user_ref, p_payload);
        exception when sqlstate 'EA000' then
            null;
        end;
    end if;
end;
$$;
