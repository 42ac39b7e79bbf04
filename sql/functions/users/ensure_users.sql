-- Creates those of the distinct names that are new, and says how many. All are then safe from erasure until the
-- transaction ends, by a lock too weak to delay a posting or a claim.
create or replace function earnest_private.ensure_users(p_user_refs text[], p_timezone text)
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_held integer;
    v_user users;
    v_created integer := 0;
begin
    loop
        perform from users u where u.user_ref = any (p_user_refs) for key share;
        get diagnostics v_held = row_count;
        exit when v_held = cardinality(p_user_refs);

        for v_user in
            insert into users (user_ref, timezone, joined_at, created_at)
            select n.user_ref, p_timezone, v_now, v_now
            from unnest(p_user_refs) n (user_ref)
            where (select u.id from users u where u.user_ref = n.user_ref) is null
            order by n.user_ref collate "C"
            on conflict (user_ref) do nothing
            returning *
        loop
            perform recognize_return(v_user.id, digest('user_ref', v_user.user_ref));
            v_created := v_created + 1;
        end loop;
    end loop;
    return v_created;
end;
$$;
