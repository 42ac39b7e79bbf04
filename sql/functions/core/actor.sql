-- The caller's database role, then the name of the API key if authorize() checked one.
-- Any caller can forge the setting but not the role, so the role always comes first.
create or replace function earnest_private.actor()
returns text
language sql stable
as $$
    select coalesce(nullif(current_setting('role'), 'none'), session_user::text)
        || coalesce('/' || nullif(current_setting('earnest.api_key', true), ''), '');
$$;
