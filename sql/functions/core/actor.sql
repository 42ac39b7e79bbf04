-- The caller's database role, then "/" and the API key or ":" and the operator whom authorize() let in.
-- Any caller can forge the settings but not the role, so the role always comes first.
create or replace function earnest_private.actor()
returns text
language sql stable
as $$
    select coalesce(nullif(current_setting('role'), 'none'), session_user::text) || coalesce(
        '/' || nullif(current_setting('earnest.api_key', true), ''),
        ':' || nullif(current_setting('earnest.operator', true), ''),
        ''
    );
$$;
