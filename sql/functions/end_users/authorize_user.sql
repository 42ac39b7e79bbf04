-- The proof is {"token_digest": hex}, or {"telegram_user": {...}, "auth_date": seconds, "start_param": text} from
-- initData whose signature the API has checked.
create or replace function earnest.authorize_user(proof jsonb)
returns text
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := proven_user(proof);
begin
    if v_user.id is null then
        perform fail('unknown_user', proof #>> '{telegram_user,id}');
    end if;
    perform note_visit(v_user, proof, p_afresh => false);
    perform set_config('earnest.api_key', 'end user', true);
    return v_user.user_ref;
end;
$$;

comment on function earnest.authorize_user is
    'For the API: the user whom a token or a Mini App''s initData stands for.';

-- Null for a Telegram account that is no user yet.
create or replace function earnest_private.proven_user(p_proof jsonb)
returns earnest_private.users
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_user users;
begin
    if is_telegram_id(p_proof #> '{telegram_user,id}') and jsonb_typeof(p_proof -> 'auth_date') = 'number' then
        if extract(epoch from v_now) - (p_proof -> 'auth_date')::numeric between -300 and 86400 then
            return (select u from users u where u.telegram_id = (p_proof #>> '{telegram_user,id}')::bigint);
        end if;
    elsif (p_proof ->> 'token_digest') collate "C" ~ '^[0-9a-f]{64}$' then
        select u.* into v_user from user_tokens t join users u on u.id = t.user_id
        where t.token_digest = decode(p_proof ->> 'token_digest', 'hex') and t.expires_at > v_now
            and u.erased_at is null;
        if found then
            return v_user;
        end if;
    end if;
    return fail('unauthorized_user')::users;
end;
$$;

-- What a request tells of its user. Whatever locks the user comes before their profile, as in the bot and an erasure.
-- A write has been through here in admit_user, and so holds nothing yet when its function locks the user.
create or replace function earnest_private.note_visit(p_user earnest_private.users, p_proof jsonb, p_afresh boolean)
returns void
language plpgsql
as $$
begin
    perform try_referral(p_user, p_proof ->> 'start_param') where p_proof ? 'start_param';
    -- initData may be a day old, so it lifts no block.
    if p_proof #> '{telegram_user,allows_write_to_pm}' = 'true' and exists (
        select from telegram_chats c where c.user_id = p_user.id and c.unreachable_reason = 'has not started the bot'
    ) then
        perform lock_holders(p_user.id);
        update telegram_chats c set unreachable_reason = null
        where c.user_id = p_user.id and c.unreachable_reason = 'has not started the bot';
    end if;
    if p_afresh or ((profile_of(p_user.id)).last_seen_at > clock() - interval '1 hour') is not true then
        perform note_presence(p_user.id, p_proof -> 'telegram_user');
    end if;
end;
$$;

-- Telegram's name and language only fill gaps: the user or the app may have chosen others.
create or replace function earnest_private.note_presence(p_user_id bigint, p_telegram_user jsonb)
returns void
language plpgsql
as $$
declare
    v_name text := regexp_replace(left(p_telegram_user ->> 'first_name', 255) collate "C", '[[:cntrl:]]', ' ', 'g');
    v_language text := p_telegram_user ->> 'language_code';
begin
    -- The lock keeps an erasure from passing by before this row is there to delete.
    insert into profiles as p (user_id, display_name, language, last_seen_at)
    select
        u.id, nullif(btrim(v_name), ''), case when is_language(v_language) then checked_language(v_language) end,
        clock()
    from users u where u.id = p_user_id and u.erased_at is null
    for key share
    on conflict (user_id) do update
    set display_name = coalesce(p.display_name, excluded.display_name),
        language = coalesce(p.language, excluded.language), last_seen_at = excluded.last_seen_at;
end;
$$;
