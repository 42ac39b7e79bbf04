-- In a transaction of its own, so that a write which is then refused still counts.
create or replace function earnest.admit_user(proof jsonb, writes boolean)
returns text
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := proven_user(proof);
begin
    if v_user.id is null then
        v_user := create_telegram_user((proof #>> '{telegram_user,id}')::bigint);
        -- Opening a Mini App does not let its bot write.
        insert into telegram_chats (user_id, unreachable_reason)
        select v_user.id, 'has not started the bot'
        where proof #> '{telegram_user,allows_write_to_pm}' is distinct from 'true'
        on conflict do nothing;
    end if;

    perform note_visit(v_user, proof, p_afresh => true);
    if writes and not count_write(v_user.id) then
        -- A user who was erased just now has no profile to count in, and must hear that their token has ended.
        perform proven_user(proof);
        perform fail_until(
            'too_many_writes', current_minute() + '1 minute', (current_settings()).user_writes_per_minute::text
        );
    end if;
    return v_user.user_ref;
end;
$$;

comment on function earnest.admit_user is
    'For the API: creates the user of a Mini App who is new, attaches the referral in their start_param, and counts '
    'a write against their allowance.';

-- Whether the write is within this minute's allowance. The user has a profile.
create or replace function earnest_private.count_write(p_user_id bigint)
returns boolean
language plpgsql
as $$
declare
    v_minute timestamptz := current_minute();
begin
    update profiles p
    set writes = case when p.writes_minute = v_minute then p.writes + 1 else 1 end, writes_minute = v_minute
    where p.user_id = p_user_id
        and (p.writes_minute is distinct from v_minute or p.writes < (current_settings()).user_writes_per_minute);
    return found;
end;
$$;

create or replace function earnest_private.current_minute()
returns timestamptz
language sql
as $$
    select date_bin('1 minute', clock(), '2000-01-01Z');
$$;
