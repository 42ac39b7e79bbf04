-- Creates those of the distinct names that are new, and says how many. All are then safe from erasure until the
-- transaction ends, by a lock too weak to delay a posting or a claim.
create or replace function earnest_private.ensure_users(p_user_refs text[], p_timezone text)
returns integer
language plpgsql
as $$
declare
    v_held text[];
    v_created integer := 0;
begin
    loop
        v_held := array(select u.user_ref from users u where u.user_ref = any (p_user_refs) for key share);
        exit when cardinality(v_held) = cardinality(p_user_refs);
        v_created := v_created
            + create_users(array(select unnest(p_user_refs) except select unnest(v_held)), p_timezone);
    end loop;
    return v_created;
end;
$$;

-- For a caller who will write the user, and may link that Telegram id. It takes no key share first: updating a row
-- under one, just as a rival rolls back, makes PostgreSQL raise "new multixact has more than one updating member".
create or replace function earnest_private.lock_or_create_user(p_user_ref text, p_timezone text, p_telegram_id bigint)
returns earnest_private.users
language plpgsql
as $$
begin
    loop
        perform create_users(array[p_user_ref], p_timezone)
        where not exists (select from users u where u.user_ref = p_user_ref);
        begin
            perform lock_for_linking(p_user_ref, p_telegram_id);
            update users u set locked_by = pg_current_xact_id(), locked_at = now() where u.user_ref = p_user_ref;
            exit when found;
            -- Erased during the wait. Whoever creates them again needs the lock that this has kept.
            raise no_data_found;
        exception when no_data_found then
            continue;
        end;
    end loop;
    return find_user(p_user_ref);
end;
$$;

-- How many of them a rival had not just created.
create or replace function earnest_private.create_users(
    p_user_refs text[],
    p_timezone text,
    p_joined_at timestamptz default null
)
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_user users;
    v_created integer := 0;
begin
    for v_user in
        insert into users (user_ref, timezone, joined_at, created_at)
        select n.user_ref, p_timezone, coalesce(p_joined_at, v_now), v_now from unnest(p_user_refs) n (user_ref)
        order by n.user_ref collate "C"
        on conflict (user_ref) do nothing
        returning *
    loop
        perform recognize_return(v_user.id, digest('user_ref', v_user.user_ref));
        v_created := v_created + 1;
    end loop;
    return v_created;
end;
$$;
