create or replace function earnest_private.escape_html(p_text text)
returns text
language sql immutable
as $$
    select replace(replace(replace(p_text, '&', '&amp;'), '<', '&lt;'), '>', '&gt;');
$$;

-- The language, then without its region, then the default language, then the built-in text. A reminder or a broadcast
-- has none built in, and falls back on any language that it has.
create or replace function earnest_private.template_body(p_template text, p_language text)
returns text
language plpgsql stable
as $$
declare
    v_default text := (current_settings()).default_language;
begin
    return coalesce(
        (
            select v.body
            from unnest(array[p_language, split_part(p_language, '-', 1), v_default, split_part(v_default, '-', 1)])
                with ordinality l (language, rank)
            cross join lateral (
                select v.body from bot_template_versions v
                where v.template = p_template and v.language = l.language
                order by v.version desc limit 1
            ) v
            where v.body is not null
            order by l.rank limit 1
        ),
        (find_template(p_template)).body,
        (select t.body from earnest.templates t where t.template = p_template order by t.language limit 1)
    );
end;
$$;

-- In one pass, so that a value which looks like a placeholder stays as it is. p_markup holds what is already rendered.
-- Values are cut short, so that saving can tell how long a text may get.
create or replace function earnest_private.fill(
    p_body text,
    p_html boolean,
    p_values jsonb,
    p_markup jsonb default '{}'
)
returns text
language sql immutable
as $$
    select string_agg(coalesce(
        case when p.match[2] is null then p.match[1] end,
        p_markup ->> p.match[2],
        case when p_html then escape_html(left(p_values ->> p.match[2], 64)) else left(p_values ->> p.match[2], 64) end,
        ''
    ), '' order by p.place)
    from regexp_matches(p_body collate "C", '(\{(\w+)\}|[^{]+|\{)', 'g') with ordinality p (match, place);
$$;

create or replace function earnest_private.render(
    p_template text,
    p_profile earnest_private.profiles,
    p_values jsonb default '{}',
    p_markup jsonb default '{}'
)
returns text
language plpgsql stable
as $$
begin
    return fill(
        template_body(p_template, p_profile.language), (find_template(p_template)).html,
        p_values || jsonb_build_object('name', p_profile.display_name), p_markup
    );
end;
$$;
