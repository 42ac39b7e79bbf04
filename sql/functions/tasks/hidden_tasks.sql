create or replace function earnest_private.is_shown_to_users(p_task earnest_private.tasks)
returns boolean
language sql immutable
as $$
    select p_task.verified_by <> 'back_end';
$$;

create or replace function earnest_private.only_shown(p_names text[])
returns text[]
language sql stable
as $$
    select array(select t.name::text from tasks t where t.name = any (p_names) and is_shown_to_users(t) order by t.id);
$$;

-- For a user's own request. A hidden task does not exist for them, and no refusal of this one will name any.
create or replace function earnest_private.ask_as_user(p_task text)
returns text
language sql
as $$
    select case
        when is_shown_to_users(find_task(p_task)) then set_config('earnest.asked_by_user', p_task, true)
        else fail('unknown_task', p_task)
    end;
$$;

-- The back end may call next, in the same transaction.
create or replace function earnest_private.end_asking()
returns text
language sql
as $$
    select set_config('earnest.asked_by_user', '', true);
$$;

create or replace function earnest_private.refuse_locked(p_task earnest_private.tasks, p_user earnest_private.users)
returns text
language plpgsql
as $$
declare
    v_unmet text[] := unmet_requirements(p_task, p_user);
begin
    if current_setting('earnest.asked_by_user', true) = p_task.name then
        v_unmet := coalesce(nullif(only_shown(v_unmet), '{}'), '{something else}');
    end if;
    return fail('task_locked', p_task.name, array_to_string(v_unmet, ', '));
end;
$$;
