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
