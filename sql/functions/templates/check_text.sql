-- Refuses now what Telegram would refuse at sending.
create or replace function earnest_private.checked_text(p_text text, p_html boolean)
returns text
language plpgsql
as $$
begin
    if p_text is null then
        perform fail('missing_argument', 'body');
    elsif is_too_long(p_text, p_html) then
        perform fail('limit_exceeded', 'body', '4,096 characters, or 32 KiB with its markup');
    elsif translate(p_text, E'\n\r\t', '') collate "C" ~ '[[:cntrl:]]' then
        perform fail('invalid_text', 'it holds a control character');
    end if;

    perform require_telegram_html(p_text) where p_html;
    if is_blank(p_text, p_html) then
        perform fail('invalid_text', 'it is blank');
    end if;
    return p_text;
end;
$$;

create or replace function earnest_private.require_telegram_html(p_text text)
returns void
language plpgsql
as $$
declare
    c_opening constant text := '^<(?:b|strong|i|em|u|ins|s|strike|del|pre|tg-spoiler|span class="tg-spoiler"'
        '|code(?: class="language-[\w+#-]+")?|blockquote(?: expandable)?|a href="[^"<>]+"|tg-emoji emoji-id="\d+")>$';
    v_open text[] := array[]::text[];
    v_token text;
begin
    for v_token in select (regexp_matches(p_text collate "C", '<[^<>]*>|&#?\w+;|[<>&]', 'g'))[1] loop
        if v_token collate "C" ~ '^<.*\{\w+\}' then
            perform fail('invalid_text', format('the tag %s holds a placeholder', v_token));
        elsif v_token collate "C" ~ c_opening then
            v_open := substring(v_token from '[a-z-]+') || v_open;
        elsif v_token = '</' || v_open[1] || '>' then
            v_open := v_open[2:];
        elsif starts_with(v_token, '</') then
            perform fail('invalid_text', format('%s closes no tag that is open', v_token));
        elsif length(v_token) = 1 then
            perform fail('invalid_text', format('a lone %s must be written %s', v_token, escape_html(v_token)));
        elsif not is_known_entity(v_token) then
            perform fail('invalid_text', format('Telegram does not know %s', v_token));
        end if;
    end loop;
    if cardinality(v_open) > 0 then
        perform fail('invalid_text', format('<%s> is never closed', v_open[1]));
    end if;
end;
$$;

-- A number must be a visible character's: not a control character, a space or half a surrogate pair.
create or replace function earnest_private.is_known_entity(p_token text)
returns boolean
language sql immutable
as $$
    select p_token in ('&lt;', '&gt;', '&amp;', '&quot;') or (coalesce(
        substring(p_token collate "C" from '^&#(\d{1,6});$')::integer,
        ('x' || lpad(substring(p_token collate "C" from '^&#x([0-9a-fA-F]{1,5});$'), 8, '0'))::bit(32)::integer
    ) <@ '{[33,55296), [57344,)}'::int4multirange) is true;
$$;

-- It is checked again at its longest and at its shortest. A value has up to 64 characters and a reaction line 240, each
-- of which may count as two, or need escaping. A user may have no name, a posting no reason and a reminder no task.
create or replace function earnest_private.checked_template(p_template text, p_body text)
returns text
language plpgsql
as $$
declare
    v_kind built_in_templates := find_template(p_template);
    v_body text := checked_text(p_body, v_kind.html);
    v_stranger text := (
        select min(m[1]) from regexp_matches(v_body collate "C", '\{(\w+)\}', 'g') m
        where m[1] <> all (v_kind.variables)
    );
    v_widest text := case when v_kind.html then '&amp;&amp;' else 'xx' end;
    v_longest jsonb := (
        select jsonb_object_agg(v, repeat(v_widest, case v when 'line' then 240 else 64 end))
        from unnest(v_kind.variables) v
    );
    v_certain jsonb := v_longest - 'name' - 'reason' - case v_kind.template when 'reminder:' then 'task' else '' end;
begin
    if v_stranger is not null then
        perform fail('unknown_variable', p_template, v_stranger, array_to_string(v_kind.variables, '}, {'));
    elsif is_too_long(fill(v_body, v_kind.html, '{}', v_longest), v_kind.html) then
        perform fail('limit_exceeded', 'body, with its longest values,', '4,096 characters, or 32 KiB with its markup');
    elsif is_blank(fill(v_body, v_kind.html, '{}', v_certain), v_kind.html) then
        perform fail('invalid_text', 'it is blank when its values are missing');
    end if;
    return v_body;
end;
$$;
