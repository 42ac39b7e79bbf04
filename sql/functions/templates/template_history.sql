create or replace function earnest.template_history(template text)
returns setof earnest.template_versions
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform find_template(template);
    return query
    select * from earnest.template_versions v
    where v.template = template_history.template
    order by v.language, v.version desc;
end;
$$;

comment on function earnest.template_history is 'A template''s revisions in each language, newest first.';
