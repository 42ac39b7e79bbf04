-- ISO 8601 alone: what else the server reads ("today", 03/04/2026) depends on its clock or on DateStyle.
create or replace function earnest_private.is_iso_time(p_text text)
returns boolean
language sql immutable
as $$
    select p_text collate "C" ~ '^\d{4}-\d\d-\d\d([Tt ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?( ?([Zz]|[+-]\d\d(:?\d\d)?))?)?$';
$$;

create or replace function earnest_private.has_offset(p_iso_time text)
returns boolean
language sql immutable
as $$
    select substr(p_iso_time, 17) collate "C" ~ '[Zz+-]';
$$;

create or replace function earnest_private.parse_instant(p_field text, p_text text)
returns timestamptz
language plpgsql strict
as $$
begin
    if is_iso_time(p_text) and has_offset(p_text) then
        return p_text::timestamptz;
    end if;
    return fail('invalid_time', p_field, p_text)::timestamptz;
exception when data_exception then
    return fail('invalid_time', p_field, p_text)::timestamptz;
end;
$$;
