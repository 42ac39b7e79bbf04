-- Telegram's limits are met in UTF-16 units, in which a character of four bytes is two.
create or replace function earnest_private.cut_text(p_text text, p_units integer)
returns text
language sql immutable
as $$
    select case when octet_length(p_text) <= p_units then p_text else (
        select left(p_text, count(*)::integer)
        from (
            select sum(1 + octet_length(c.letter) / 4) over (order by c.place) as units
            from string_to_table(left(p_text, p_units), null) with ordinality c (letter, place)
        ) running
        where running.units <= p_units
    ) end;
$$;

create or replace function earnest_private.without_tags(p_html text)
returns text
language sql immutable
as $$
    select regexp_replace(p_html, '<[^>]*>', '', 'g');
$$;

create or replace function earnest_private.is_blank(p_text text, p_html boolean)
returns boolean
language sql immutable
as $$
    select case when p_html then without_tags(p_text) else p_text end !~ '\S';
$$;

-- An entity is one character, and one given by its number may be of those that count as two.
create or replace function earnest_private.is_too_long(p_text text, p_html boolean)
returns boolean
language plpgsql immutable
as $$
begin
    if octet_length(p_text) > 32768 then
        return true;
    elsif p_html then
        p_text := regexp_replace(regexp_replace(without_tags(p_text), '&#\w+;', 'xx', 'g'), '&\w+;', 'x', 'g');
    end if;
    return cut_text(p_text, 4096) <> p_text;
end;
$$;

-- For a list, whose length saving cannot know. Its tags go, since a cut would leave some of them open.
create or replace function earnest_private.shorten_to_fit(p_html text)
returns text
language sql immutable
as $$
    select case
        when is_too_long(p_html, true)
            then regexp_replace(cut_text(btrim(without_tags(p_html), E' \n\r\t'), 4093), '&[^;]*$', '') || '...'
        else p_html
    end;
$$;
