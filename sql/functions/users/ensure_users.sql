-- Creates those of the distinct names that are new, and says how many. All are then safe from erasure until the
-- transaction ends, by a lock too weak to delay a posting or a claim.
create or replace function earnest_private.ensure_users(p_user_refs text[], p_timezone text)
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_held text[];
    v_user users;
    v_created integer := 0;
begin
    loop
        v_held := array(select u.user_ref from users u where u.user_ref = any (p_user_refs) for key share);
        exit when cardinality(v_held) = cardinality(p_user_refs);

        for v_user in
            insert into users (user_ref, timezone, joined_at, created_at)
            select n.user_ref, p_timezone, v_now, v_now
            from (select unnest(p_user_refs) except select unnest(v_held)) n (user_ref)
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
