create or replace view earnest.template_versions as
select v.template, v.language, v.version, v.body, v.actor, v.created_at
from earnest_private.bot_template_versions v;

comment on view earnest.template_versions is
    'Every revision that was ever saved. One with no body undid those before it.';

create or replace view earnest.templates as
select t.template, t.language, t.version, t.body, b.html, b.variables
from (
    select b.template collate "C", null::text collate "C" as language, 0 as version, b.body
    from earnest_private.built_in_templates b
    union all
    (
        select distinct on (v.template, v.language) v.template, v.language, v.version, v.body
        from earnest_private.bot_template_versions v
        order by v.template, v.language, v.version desc
    )
) t
join earnest_private.built_in_templates b on b.template = coalesce(substring(t.template from '^[a-z]+:'), t.template)
where t.body is not null;

comment on view earnest.templates is
    'The texts in use: the built-in ones, which have no language, and the latest revision in each language. All but '
    'line_prompt may use {name} as well as their variables.';

create or replace trigger append_only
before update or delete or truncate on earnest_private.bot_template_versions
for each statement execute function earnest_private.refuse_rewrite();
