create or replace function earnest.own_attempt(user_ref text, id uuid)
returns earnest.task_attempts
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    if (find_attempt(id)).user_id <> (find_user(user_ref)).id then
        perform fail('unknown_attempt', id::text);
    end if;
    return earnest.get_attempt(id);
end;
$$;

comment on function earnest.own_attempt is 'get_attempt for the user''s own eyes: only an attempt of theirs.';
