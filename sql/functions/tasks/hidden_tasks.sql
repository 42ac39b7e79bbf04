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
