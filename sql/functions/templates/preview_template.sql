create or replace function earnest.preview_template(
    template text,
    language text default null,
    body text default null,
    variables jsonb default null,
    out text text
)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_kind built_in_templates := find_template(template);
    v_body text := case
        when body is null then template_body(template, checked_language(language))
        else checked_template(template, body)
    end;
begin
    if v_body is null then
        perform fail('unknown_template', template);
    elsif jsonb_typeof(variables) <> 'object' then
        perform fail('invalid_argument', 'variables', 'a JSON object', jsonb_typeof(variables));
    end if;
    text := fill(
        v_body, v_kind.html,
        (select jsonb_object_agg(v, '[' || v || ']') from unnest(v_kind.variables) v) || coalesce(variables, '{}')
    );
end;
$$;

comment on function earnest.preview_template is
    'What a user of that language would be sent, or would be if body were saved. A variable with no value given shows '
    'its name.';
