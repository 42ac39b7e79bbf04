-- Refuses now what Telegram would refuse at sending.
create or replace function earnest_private.checked_text(p_text text, p_html boolean)
returns text
language plpgsql
as $$
declare
    v_visible text := p_text;
begin
    if p_text is null then
        perform fail('missing_argument', 'body');
    elsif octet_length(p_text) > 32768 then
        perform fail('limit_exceeded', 'body', '4,096 characters');
    elsif translate(p_text, E'\n\r\t', '') collate "C" ~ '[[:cntrl:]]' then
        perform fail('invalid_text', 'it holds a control character');
    end if;

    if p_html then
        perform require_telegram_html(p_text);
        v_visible := regexp_replace(regexp_replace(p_text, '<[^>]*>', '', 'g'), '&[^;]*;', '&', 'g');
    end if;
    if v_visible !~ '\S' then
        perform fail('invalid_text', 'it is blank');
    -- Counted as UTF-16 is, in which a character of four bytes is two.
    elsif (select sum(1 + octet_length(c) / 4) from string_to_table(v_visible, null) c) > 4096 then
        perform fail('limit_exceeded', 'body', '4,096 characters');
    end if;
    return p_text;
end;
$$;

create or replace function earnest_private.require_telegram_html(p_text text)
returns void
language plpgsql
as $$
declare
    c_opening constant text := '^<(?:b|strong|i|em|u|ins|s|strike|del|pre|tg-spoiler|code(?: class="language-[\w+#-]+")?'
        '|blockquote(?: expandable)?|span class="tg-spoiler"|a href="[^"<>]+"|tg-emoji emoji-id="\d+")>$';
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
        elsif v_token collate "C" !~ '^&(lt|gt|amp|quot|#\d{2,6}|#x[0-9a-fA-F]{2,5});$' then
            perform fail('invalid_text', format('Telegram does not know %s', v_token));
        end if;
    end loop;
    if cardinality(v_open) > 0 then
        perform fail('invalid_text', format('<%s> is never closed', v_open[1]));
    end if;
end;
$$;

-- It is checked again at its longest, with every value as long as fill() lets it be.
create or replace function earnest_private.checked_template(p_template text, p_body text)
returns text
language plpgsql
as $$
declare
    v_kind built_in_templates := find_template(p_template);
    v_body text := checked_text(p_body, v_kind.html);
    v_stranger text := (
        select min(m[1]) from regexp_matches(v_body collate "C", '\{(\w+)\}', 'g') m where m[1] <> all (v_kind.variables)
    );
begin
    if v_stranger is not null then
        perform fail('unknown_variable', p_template, v_stranger, array_to_string(v_kind.variables, '}, {'));
    end if;
    perform checked_text(
        fill(v_body, v_kind.html, (select jsonb_object_agg(v, repeat('x', 64)) from unnest(v_kind.variables) v)), v_kind.html
    );
    return v_body;
end;
$$;
