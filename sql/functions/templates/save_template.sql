create or replace function earnest.save_template(template text, body text, language text default null)
returns earnest.template_versions
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    -- A family's first template comes with its reminder or broadcast, so a misspelt name is caught here.
    if template_body(template, null) is null then
        perform fail('unknown_template', template);
    end if;
    return add_template_version(template, language, checked_template(template, body));
end;
$$;

comment on function earnest.save_template is
    'Checks a text and makes it the newest revision in that language, or in the default one. Saving what is already in '
    'use adds none.';

create or replace function earnest_private.add_template_version(p_template text, p_language text, p_body text)
returns earnest.template_versions
language plpgsql
as $$
declare
    v_language text := coalesce(checked_language(p_language), (current_settings()).default_language);
    v_latest earnest.template_versions;
begin
    loop
        select * into v_latest from earnest.template_versions v
        where v.template = p_template and v.language = v_language
        order by v.version desc limit 1;
        exit when found and v_latest.body is not distinct from p_body;

        insert into bot_template_versions (template, language, version, body, actor, created_at)
        values (p_template, v_language, coalesce(v_latest.version, 0) + 1, p_body, actor(), clock())
        on conflict on constraint uq_bot_template_versions_version do nothing;
    end loop;
    return v_latest;
end;
$$;

-- The text of a new reminder or broadcast. Translations left by an earlier one of that name would say something else.
create or replace function earnest_private.start_template(p_template text, p_body text)
returns void
language plpgsql
as $$
begin
    perform add_template_version(p_template, t.language, null) from earnest.templates t where t.template = p_template;
    perform add_template_version(p_template, null, p_body);
end;
$$;
