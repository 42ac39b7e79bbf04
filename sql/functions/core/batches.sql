-- Reading a batch: a JSON array of objects. A field that is absent and one that is null are the same.

create or replace function earnest_private.require_batch(p_field text, p_batch jsonb)
returns void
language plpgsql
as $$
begin
    if jsonb_typeof(p_batch) is distinct from 'array' then
        perform fail('invalid_argument', p_field, 'a JSON array', jsonb_typeof(p_batch));
    elsif jsonb_array_length(p_batch) > 10000 then
        perform fail('limit_exceeded', format('a batch of %s', jsonb_array_length(p_batch)), '10,000 items');
    end if;
end;
$$;

create or replace function earnest_private.require_short_list(p_field text, p_list jsonb)
returns void
language plpgsql
as $$
begin
    perform require_batch(p_field, p_list);
    if jsonb_array_length(p_list) > 100 then
        perform fail('limit_exceeded', p_field, '100 items');
    end if;
end;
$$;

create or replace function earnest_private.refuse_item(p_item jsonb, p_fields text[])
returns jsonb
language plpgsql
as $$
begin
    if jsonb_typeof(p_item) <> 'object' then
        perform fail('invalid_argument', 'each item', 'a JSON object', p_item::text);
    end if;
    return fail('unknown_field', (select min(k) from jsonb_object_keys(p_item - p_fields) k),
        array_to_string(p_fields, ', '))::jsonb;
end;
$$;

-- A misspelt field would otherwise be dropped in silence, and its default used.
create or replace function earnest_private.checked_item(p_item jsonb, p_fields text[])
returns jsonb
language sql
as $$
    select case
        when jsonb_typeof(p_item) <> 'object' then refuse_item(p_item, p_fields)
        when p_item - p_fields <> '{}' then refuse_item(p_item, p_fields)
        else p_item
    end;
$$;

-- A number passes as its text, since many apps number their users.
create or replace function earnest_private.text_field(p_item jsonb, p_field text)
returns text
language sql
as $$
    select case
        when jsonb_typeof(p_item -> p_field) in ('object', 'array', 'boolean')
            then fail('invalid_argument', p_field, 'a string or a number', p_item ->> p_field)
        else p_item ->> p_field
    end;
$$;

-- The pattern keeps out NaN, and the spellings that only newer servers read (0x10, 1_000).
create or replace function earnest_private.number_field(p_item jsonb, p_field text)
returns numeric
language sql
as $$
    select case
        when jsonb_typeof(p_item -> p_field) = 'number' then (p_item -> p_field)::numeric
        when p_item ->> p_field is null then null
        when length(p_item ->> p_field) <= 1000
            and (p_item ->> p_field) collate "C" ~ '^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?$'
            then (p_item ->> p_field)::numeric
        else fail('invalid_argument', p_field, 'a decimal number', p_item ->> p_field)::numeric
    end;
$$;

create or replace function earnest_private.whole_field(p_item jsonb, p_field text, p_min integer, p_max integer)
returns integer
language sql
as $$
    select case
        when n is null or (n between p_min and p_max and n = trunc(n)) then n::integer
        else fail('invalid_argument', p_field, format('a whole number from %s to %s', p_min, p_max), n::text)::integer
    end
    from number_field(p_item, p_field) n;
$$;

create or replace function earnest_private.boolean_field(p_item jsonb, p_field text)
returns boolean
language sql
as $$
    select case
        when jsonb_typeof(p_item -> p_field) not in ('boolean', 'null')
            then fail('invalid_argument', p_field, 'true or false', (p_item -> p_field)::text)::boolean
        else (p_item ->> p_field)::boolean
    end;
$$;

-- Null for a text that is none.
create or replace function earnest_private.as_uuid(p_text text)
returns uuid
language sql immutable
as $$
    select case when p_text collate "C" ~* '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' then p_text::uuid end;
$$;

create or replace function earnest_private.uuid_field(p_item jsonb, p_field text)
returns uuid
language sql
as $$
    select coalesce(as_uuid(p_item ->> p_field), fail('invalid_argument', p_field, 'a UUID', p_item ->> p_field)::uuid);
$$;
