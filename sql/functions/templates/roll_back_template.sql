create or replace function earnest.roll_back_template(template text, version integer, language text default null)
returns earnest.template_versions
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_language text := coalesce(checked_language(language), (current_settings()).default_language);
    v_old earnest.template_versions := (
        select v from earnest.template_versions v
        where v.template = roll_back_template.template and v.language = v_language
            and v.version = roll_back_template.version
    );
    v_new earnest.template_versions;
begin
    perform find_template(template);
    if v_old.version is null and version is distinct from 0 then
        perform fail('unknown_template_version', template, version::text, v_language);
    end if;
    v_new := add_template_version(template, v_language, v_old.body);
    if template_body(template, v_language) is null then
        perform fail('invalid_text', 'nothing would be left to say');
    end if;
    return v_new;
end;
$$;

comment on function earnest.roll_back_template is
    'Saves an earlier revision again as the newest. Version 0 is none: that language then uses its fallback.';
