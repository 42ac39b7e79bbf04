-- "ok", or the name of the catalogue's error. Any other error is given whole. What the call wrote is undone.
create function tests.verdict(call text)
returns text
language plpgsql
as $$
begin
    execute 'select earnest.' || call;
    raise sqlstate 'UNDO0';
exception
    when sqlstate 'UNDO0' then return 'ok';
    when sqlstate 'EA000' then return split_part(sqlerrm, ':', 1);
    when others then return sqlstate || ' ' || sqlerrm;
end;
$$;

-- What reconcile() names after the damage, which goes past the triggers as a faulty restore would, and is undone.
create function tests.reconcile_damaged(damage text)
returns text[]
language plpgsql set search_path = earnest_private
as $$
declare
    v_problems text[];
begin
    set local session_replication_role = replica;
    execute damage;
    v_problems := array(select distinct r.problem from earnest.reconcile() r order by 1);
    raise sqlstate 'UNDO0';
exception when sqlstate 'UNDO0' then
    return v_problems;
end;
$$;

-- The clock moves on, and the worker posts what is due and follows it up.
create function tests.settle_rewards(after interval default '0')
returns void
language plpgsql
as $$
begin
    perform tests.set_clock(earnest_private.clock() + after);
    perform tests.drain('pending-postings');
    perform tests.drain('referrals');
end;
$$;

create function tests.points_of(variadic user_refs text[])
returns numeric[]
language sql
as $$
    select array(select earnest.balance(u, 'PTS') from unnest(user_refs) u);
$$;

-- The reward's transaction.
create function tests.earn(user_ref text, task text)
returns uuid
language sql
as $$
    select (earnest.claim_task(user_ref, task, gen_random_uuid()::text)).id;
$$;
