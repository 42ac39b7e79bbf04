-- The clock moves to the time, if one is given, and the user claims with a new key: "paid", or the refusal's name.
create function tests.claim(user_ref text, task text, claimed_at timestamptz default null)
returns text
language plpgsql
as $$
begin
    if claimed_at is not null then
        perform tests.set_clock(claimed_at);
    end if;
    begin
        perform earnest.claim_task(user_ref, task, gen_random_uuid()::text);
        return 'paid';
    exception when sqlstate 'EA000' then
        return split_part(sqlerrm, ':', 1);
    end;
end;
$$;

-- The first day of each window in which the task has paid the user.
create function tests.paid_windows(p_user_ref text, p_task text)
returns date[]
language sql
as $$
    select array(
        select c.period from earnest.task_completions c where c.user_ref = p_user_ref and c.task = p_task order by 1
    );
$$;

-- Like tests.claim, with a proof: the claim's state, or the name of its refusal, whether raised or returned.
create function tests.prove(user_ref text, task text, proof text, claimed_at timestamptz default null)
returns text
language plpgsql
as $$
begin
    perform tests.set_clock(claimed_at) where claimed_at is not null;
    begin
        return (
            select coalesce(c.error, c.state) from earnest.claim_task(user_ref, task, gen_random_uuid()::text, proof) c
        );
    exception when sqlstate 'EA000' then
        return split_part(sqlerrm, ':', 1);
    end;
end;
$$;
