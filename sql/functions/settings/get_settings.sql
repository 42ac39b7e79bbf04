create or replace function earnest.get_settings()
returns earnest.settings
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return (select s from earnest.settings s);
end;
$$;

comment on function earnest.get_settings is 'The installation''s settings.';
