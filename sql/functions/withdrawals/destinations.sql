create or replace function earnest.save_destination(
    user_ref text,
    sealed_destination jsonb,
    out destination text,
    out saved_at timestamptz
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    select d.masked, d.created_at into destination, saved_at
    from store_destination(lock_user(user_ref), sealed_destination, 'destination_saved') d;
end;
$$;

comment on function earnest.save_destination is
    'Saves where a user wants to be paid, for their quotes from now on, and returns it masked. Encrypting it takes the '
    'key, so use the API or the bot.';

-- p_sealed is {id, masked, hash, other_hashes, encrypted}, the last three in hex. Until a rotation has reached it, an
-- equal destination has its hash under another key, and this one then takes the same.
create or replace function earnest_private.store_destination(
    p_user earnest_private.users,
    p_sealed jsonb,
    p_template text
)
returns earnest_private.payout_destinations
language plpgsql
as $$
declare
    v_saved payout_destinations;
begin
    perform earnest.forget_destination(p_user.user_ref);
    insert into payout_destinations (id, user_id, created_at, masked, keyed_hash, encrypted)
    select
        uuid_field(p_sealed, 'id'), p_user.id, clock(), checked_name('masked', p_sealed ->> 'masked'),
        coalesce((
            select d.keyed_hash from jsonb_path_query(p_sealed, '$.other_hashes[*] ? (@ like_regex "^[0-9a-f]{64}$")') h
            join payout_destinations d on d.keyed_hash = decode(h #>> '{}', 'hex')
            limit 1
        ), decode(p_sealed ->> 'hash', 'hex')),
        decode(p_sealed ->> 'encrypted', 'hex')
    where length(p_sealed ->> 'encrypted') < 4000
        and ((p_sealed ->> 'hash') || ' ' || (p_sealed ->> 'encrypted')) collate "C" ~ '^[0-9a-f]{64} ([0-9a-f]{2})+$'
    on conflict (id) do nothing
    returning * into v_saved;
    if not found then
        perform fail('missing_argument', 'a destination that the API has newly encrypted');
    end if;

    perform announce('destination.saved', v_saved.id::text, p_user.id, jsonb_build_object(
        'user_ref', p_user.user_ref, 'destination', v_saved.masked
    ), p_template);
    return v_saved;
end;
$$;

create or replace function earnest.get_destination(user_ref text, out destination text, out saved_at timestamptz)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
begin
    select d.masked, d.created_at into destination, saved_at
    from payout_destinations d where d.user_id = v_user.id and d.replaced_at is null;
end;
$$;

comment on function earnest.get_destination is 'A user''s saved destination, masked. Null if they have none.';

create or replace function earnest.forget_destination(user_ref text, out forgotten boolean)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := lock_user(user_ref);
begin
    update payout_destinations d set replaced_at = clock() where d.user_id = v_user.id and d.replaced_at is null;
    forgotten := found;
end;
$$;

comment on function earnest.forget_destination is
    'Leaves a user with no saved destination. Quotes and withdrawals keep the one they were made with.';

create or replace function earnest_private.sealed_destination(p_id uuid)
returns text
language sql stable
as $$
    select sealed('destination ' || d.id, d.encrypted) from payout_destinations d where d.id = p_id;
$$;

-- Whether another user has saved it too, or has withdrawn to it.
create or replace function earnest_private.is_shared_destination(p_destination_id uuid)
returns boolean
language plpgsql stable strict
as $$
begin
    return exists (
        select from payout_destinations d
        join payout_destinations other on other.keyed_hash = d.keyed_hash
        where d.id = p_destination_id and other.user_id <> d.user_id and (other.replaced_at is null or other.was_used)
    );
end;
$$;

-- The caller holds the user. Their withdrawals stay, without where they went or what was written about them.
create or replace function earnest_private.erase_destinations(p_user_id bigint)
returns void
language sql
as $$
    update withdrawal_requests w set telegram_id = null, destination_id = null, destination = null, reason = null
    where w.user_id = p_user_id and coalesce(w.destination, w.reason) is not null;
    delete from withdrawal_quotes q where q.user_id = p_user_id and q.destination is not null;
    delete from payout_destinations d where d.user_id = p_user_id and d.replaced_at is null;
    delete from payout_destinations d where d.user_id = p_user_id and d.replaced_at is not null;
$$;
