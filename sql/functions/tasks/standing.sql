-- Whether a user may complete a task for that local day, and if not, why. Lists, claims and the worker all ask here.
create or replace function earnest_private.standing(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_day date,
    p_now timestamptz
)
returns earnest_private.task_standing
language plpgsql stable
as $$
declare
    v_standing task_standing := row(null, period_of(p_task.repeats, p_day), null, null, 0, 0, false, null);
    v_user_id bigint;
    v_last task_completions;
    v_window_ends_at timestamptz;
begin
    foreach v_user_id in array p_user.former_ids || p_user.id loop
        select * into v_last from last_completion(p_task.id, v_user_id, 'infinity');
        continue when not found;
        v_standing.completions := v_standing.completions + v_last.tally;

        -- A sample counts on one day, however late it comes.
        if p_task.verified_by = 'arrivals' and v_last.period > v_standing.period then
            v_standing.is_late := v_user_id = p_user.id;
            select * into v_last from last_completion(p_task.id, v_user_id, v_standing.period);
        end if;
        v_standing.completed_at := greatest(v_standing.completed_at, v_last.completed_at);
        if v_user_id = p_user.id then
            v_standing.previous := v_last;
        end if;

        -- Where asking is enough, a later window still holds, and so does an earlier one that has not ended: the user
        -- may since have been given their first zone, or have been erased and come back.
        if v_last.period >= v_standing.period
            or (p_task.verified_by <> 'arrivals' and v_last.window_ends_at > p_now) then
            v_standing.turns := v_standing.turns + v_last.turn;
            v_standing.period := case when v_user_id = p_user.id then v_last.period else v_standing.period end;
            v_window_ends_at := greatest(
                v_window_ends_at, v_last.window_ends_at, window_ends_at(p_task, p_user, v_last.period)
            );
        end if;
    end loop;

    v_standing.state := case
        when p_task.archived_at is not null then 'archived'
        when p_task.paused_at is not null then 'paused'
        when p_day < p_task.starts_on then 'not_started'
        when v_standing.turns >= p_task.max_per_window or v_standing.completions >= p_task.max_per_user then 'completed'
        when p_day > p_task.ends_on then 'ended'
        when v_standing.completed_at + p_task.cooldown > p_now then 'cooling_down'
        when p_task.required_ids is not null and cardinality(unmet_requirements(p_task, p_user)) > 0 then 'locked'
        else 'open'
    end;
    if v_standing.state = 'not_started' then
        v_standing.opens_at := day_starts_at(p_user, p_task.starts_on);
    elsif v_standing.state in ('completed', 'cooling_down') then
        v_standing.opens_at := opens_again_at(
            p_task, p_user, v_standing.completions, v_standing.turns, v_standing.completed_at, v_window_ends_at
        );
    end if;
    return v_standing;
end;
$$;

create or replace function earnest_private.last_completion(p_task_id integer, p_user_id bigint, p_until date)
returns setof earnest_private.task_completions
language sql stable
as $$
    select * from task_completions c
    where c.task_id = p_task_id and c.user_id = p_user_id and c.period <= p_until
    order by c.period desc, c.turn desc
    limit 1;
$$;

-- An archived task is no longer required, or it would lock what follows it for good.
create or replace function earnest_private.unmet_requirements(
    p_task earnest_private.tasks,
    p_user earnest_private.users
)
returns text[]
language plpgsql stable
as $$
begin
    return array(
        select r.name from tasks r
        where r.id = any (p_task.required_ids) and r.archived_at is null and not exists (
            select from unnest(p_user.former_ids || p_user.id) u (id)
            join task_completions c on c.task_id = r.id and c.user_id = u.id
            where not is_taken_back(c.transaction_public_id)
        )
        order by r.id
    );
end;
$$;

-- After so many completions in all and turns in the window, of which the last was then. Null for never.
create or replace function earnest_private.opens_again_at(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_completions integer,
    p_turns integer,
    p_completed_at timestamptz,
    p_window_ends_at timestamptz
)
returns timestamptz
language plpgsql stable
as $$
declare
    v_at timestamptz := greatest(
        p_completed_at + coalesce(p_task.cooldown, '0'),
        case when p_turns >= p_task.max_per_window then p_window_ends_at end
    );
begin
    if v_at = 'infinity' or p_completions >= p_task.max_per_user then
        return null;
    elsif p_task.ends_on is null then
        return v_at;
    end if;
    return case when local_day(p_user, v_at) <= p_task.ends_on then v_at end;
end;
$$;

-- Null while the task can pay its amount.
create or replace function earnest_private.shortage(p_task earnest_private.tasks)
returns text
language sql stable
as $$
    select case
        when left_in_pool(p_task.stock_id) < 1 then 'sold_out'
        when left_in_pool(p_task.budget_id) < p_task.amount then 'budget_exhausted'
    end;
$$;

create or replace function earnest_private.open_standing(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_day date,
    p_now timestamptz
)
returns earnest_private.task_standing
language plpgsql
as $$
declare
    v_standing task_standing;
begin
    if p_user.former_ids <> '{}' then
        perform lock_past(p_user);
    end if;
    v_standing := standing(p_task, p_user, p_day, p_now);
    if p_user.suspended_at is not null then
        perform fail('user_suspended', p_user.user_ref);
    elsif v_standing.state <> 'open' then
        perform case v_standing.state
            when 'not_started' then fail('task_not_started', p_task.name, to_jsonb(p_task.starts_on) #>> '{}')
            when 'locked' then refuse_locked(p_task, p_user)
            when 'paused' then fail('task_closed', p_task.name, 'paused')
            when 'archived' then fail('task_closed', p_task.name, 'archived')
            when 'ended' then fail('task_closed', p_task.name, 'over')
            else fail('already_claimed', p_user.user_ref, p_task.name,
                coalesce('opens again at ' || rfc3339(v_standing.opens_at), 'does not open again'))
        end;
    end if;
    return v_standing;
end;
$$;

create or replace function earnest_private.refuse_shortage(p_task earnest_private.tasks)
returns text
language sql
as $$
    select case shortage(t)
        when 'sold_out' then fail('task_sold_out', t.name, t.max_completions::text)
        else fail('budget_exhausted', t.name)
    end
    from tasks t where t.id = p_task.id;
$$;
