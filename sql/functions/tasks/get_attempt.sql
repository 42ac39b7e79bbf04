create or replace function earnest.get_attempt(id uuid)
returns earnest.task_attempts
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_attempt task_attempts := find_attempt(id);
begin
    return (select a from earnest.task_attempts a where a.id = v_attempt.public_id);
end;
$$;

comment on function earnest.get_attempt is 'One attempt.';
