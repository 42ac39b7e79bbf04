create or replace function earnest.list_proofs(cursor uuid default null, page_size integer default 100)
returns setof earnest.task_attempts
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_after task_attempts := (select a from task_attempts a where a.public_id = cursor);
begin
    if cursor is not null and v_after.submitted_at is null then
        perform fail('invalid_cursor', cursor::text);
    end if;
    return query
    select d.*
    from (
        select a.public_id from task_attempts a
        where a.state = 'active' and a.expires_at is null
            and (a.submitted_at, a.id) > (coalesce(v_after.submitted_at, '-infinity'), coalesce(v_after.id, 0))
        order by a.expires_at, a.submitted_at, a.id
        limit checked_page_size(page_size)
    ) a, earnest.get_attempt(a.public_id) d;
end;
$$;

comment on function earnest.list_proofs is
    'A page of the attempts that wait for a review, oldest first. The cursor is the last id of the page before.';
