create or replace function earnest.import_users(
    users jsonb,
    timezone text default null,
    out added integer,
    out updated integer,
    out present integer,
    out erased integer
)
language sql security definer set search_path = earnest_private, pg_temp
as $$
    select count_of(o, 'added'), count_of(o, 'updated'), count_of(o, 'present'), count_of(o, 'erased')
    from import_items('users', users, timezone) o;
$$;

comment on function earnest.import_users is
    'Moves in up to 10,000 users, all or none: {user, timezone?, telegram_id?, joined_at?}. A user who exists gets '
    'what they lack. Without a joined_at, they are not new to referrals. timezone is the zone of times without an '
    'offset, and of added users who have none.';

-- The joined_at of someone who joined nobody knows when, and so is not new.
create or replace function earnest_private.long_ago()
returns timestamptz
language sql immutable
as $$
    select '1970-01-01Z'::timestamptz;
$$;

create or replace function earnest_private.import_user(p_item jsonb, p_timezone text)
returns text
language plpgsql
as $$
declare
    v_item jsonb := checked_item(p_item, '{user, timezone, telegram_id, joined_at}');
    v_given users;
begin
    v_given.user_ref := checked_name('user', text_field(v_item, 'user'));
    if was_erased(v_given.user_ref) then
        return 'erased';
    end if;
    v_given.timezone := checked_timezone(text_field(v_item, 'timezone'));
    v_given.telegram_id := telegram_id_field(v_item);

    if not exists (select from users u where u.user_ref = v_given.user_ref) then
        if add_imported_user(v_given, v_item, p_timezone) then
            return 'added';
        end if;
    end if;
    return fill_in_user(lock_user(v_given.user_ref), v_given, v_item, p_timezone);
end;
$$;

-- A data frame writes a column of numbers that has gaps with ".0".
create or replace function earnest_private.telegram_id_field(p_item jsonb)
returns bigint
language sql
as $$
    select case
        when p_item ->> 'telegram_id' is null or (p_item ->> 'telegram_id') collate "C" ~ '^[0-9]{1,18}(\.0)?$'
            then (p_item ->> 'telegram_id')::numeric::bigint
        else fail('invalid_argument', 'telegram_id', 'the number of a Telegram user', p_item ->> 'telegram_id')::bigint
    end;
$$;

-- False if a rival has just created the user.
create or replace function earnest_private.add_imported_user(
    p_given earnest_private.users,
    p_item jsonb,
    p_timezone text
)
returns boolean
language plpgsql
as $$
declare
    v_user users := p_given;
begin
    v_user.timezone := coalesce(p_given.timezone, p_timezone);
    v_user.joined_at := coalesce(past_time_field(p_item, 'joined_at', v_user, p_timezone), long_ago());

    if create_users(array[v_user.user_ref], v_user.timezone, v_user.joined_at) = 0 then
        return false;
    elsif v_user.telegram_id is not null then
        perform link_imported_telegram((find_user(v_user.user_ref)).id, v_user.telegram_id);
    end if;
    return true;
end;
$$;

-- A user may be here already, from a sample or from the bot. What nobody has set is filled in, and nothing is replaced.
create or replace function earnest_private.fill_in_user(
    p_stored earnest_private.users,
    p_given earnest_private.users,
    p_item jsonb,
    p_timezone text
)
returns text
language plpgsql
as $$
declare
    v_user users := p_stored;
    -- Until it is set, joined_at is when Earnest first heard of them.
    v_known_joined_at timestamptz := nullif(nullif(p_stored.joined_at, p_stored.created_at), long_ago());
begin
    v_user.timezone := coalesce(p_given.timezone, p_stored.timezone);
    v_user.telegram_id := coalesce(p_given.telegram_id, p_stored.telegram_id);
    v_user.joined_at := coalesce(
        past_time_field(p_item, 'joined_at', v_user, p_timezone), v_known_joined_at, long_ago()
    );

    -- The same row may first have been read while the user had no zone.
    if v_user.joined_at <> v_known_joined_at then
        if past_time_field(p_item, 'joined_at', null, p_timezone) = v_known_joined_at then
            v_user.joined_at := v_known_joined_at;
        end if;
    end if;

    if v_user.timezone <> p_stored.timezone then
        perform fail('import_conflict', 'timezone', v_user.user_ref, p_stored.timezone, v_user.timezone);
    elsif v_user.telegram_id <> p_stored.telegram_id then
        perform fail(
            'import_conflict', 'telegram_id', v_user.user_ref, p_stored.telegram_id::text, v_user.telegram_id::text
        );
    elsif v_user.joined_at <> v_known_joined_at then
        perform fail(
            'import_conflict', 'joined_at', v_user.user_ref, rfc3339(v_known_joined_at), rfc3339(v_user.joined_at)
        );
    elsif v_user is not distinct from p_stored then
        return 'present';
    end if;

    update users u set timezone = v_user.timezone, joined_at = v_user.joined_at where u.id = v_user.id;
    perform link_imported_telegram(v_user.id, v_user.telegram_id) where p_stored.telegram_id is null;
    return 'updated';
end;
$$;

-- The id would bring along an erased holder's debt, and that posting is an event.
create or replace function earnest_private.link_imported_telegram(p_user_id bigint, p_telegram_id bigint)
returns void
language plpgsql strict
as $$
declare
    v_holder_id bigint := (
        select u.id from erased_identities i join users u on u.id = i.user_id
        where i.identity_digest = digest('telegram_id', p_telegram_id::text) and u.erased_at is not null
    );
begin
    if v_holder_id is not null then
        perform fail('erased_debtor', p_telegram_id::text)
        from user_wallets w where w.user_id = v_holder_id and w.balance < 0;
    end if;
    perform link_telegram(p_user_id, p_telegram_id);
end;
$$;
