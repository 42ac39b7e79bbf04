create or replace function earnest.own_attempt(user_ref text, id uuid)
returns earnest.task_attempts
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    if (find_attempt(id)).user_id <> (find_user(user_ref)).id then
        perform fail('unknown_attempt', id::text);
    end if;
    return shown_attempt(earnest.get_attempt(id));
end;
$$;

comment on function earnest.own_attempt is 'get_attempt for the user''s own eyes: only an attempt of theirs.';

-- Without its reviewer, and with a way to a public channel whose task has no url.
create or replace function earnest_private.shown_attempt(p_attempt earnest.task_attempts)
returns earnest.task_attempts
language plpgsql stable
as $$
declare
    v_attempt earnest.task_attempts := p_attempt;
begin
    v_attempt.reviewer := null;
    v_attempt.url := coalesce(p_attempt.url, 'https://t.me/' || substring((find_task(p_attempt.task)).chat, '^@(.+)'));
    return v_attempt;
end;
$$;
