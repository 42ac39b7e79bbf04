-- Never returns. It has a result type so that it can stand in a branch of a CASE.
create or replace function earnest_private.fail(p_name text, variadic p_values text[] default '{}')
returns text
language plpgsql
as $$
declare
    v_error earnest.errors := describe_error(p_name, p_values);
begin
    raise exception using errcode = v_error.sqlstate, message = v_error.message, hint = v_error.hint;
end;
$$;

-- For a refusal that ends by itself. Its DETAIL gives the seconds, so that no other machine's clock is needed.
create or replace function earnest_private.fail_until(p_name text, p_until timestamptz, variadic p_values text[])
returns text
language plpgsql
as $$
declare
    v_error earnest.errors := describe_error(p_name, p_values);
    v_seconds numeric := greatest(1, ceil(extract(epoch from p_until - clock())));
begin
    raise exception using errcode = v_error.sqlstate, message = v_error.message, hint = v_error.hint,
        detail = jsonb_build_object('retry_after', v_seconds);
end;
$$;

create or replace function earnest_private.describe_error(p_name text, p_values text[])
returns earnest.errors
language plpgsql stable
as $$
declare
    v_error earnest.errors;
    -- Messages reach terminals and logs, where a control character would act instead of being shown.
    v_values text[] := array(
        select regexp_replace(left(v, 300) collate "C", '[[:cntrl:]]', '?', 'g')
            || case when length(v) > 300 then '...' else '' end
        from unnest(p_values) v
    );
begin
    select * into strict v_error from earnest.errors e where e.name = p_name;
    v_error.message := p_name || ': ' || format(v_error.message, variadic v_values);
    v_error.hint := format(v_error.hint, variadic v_values);
    return v_error;
end;
$$;

-- Raises a caught refusal again, with the place in its batch of the item that caused it.
create or replace function earnest_private.fail_item(p_item bigint, p_sqlstate text, p_message text, p_hint text)
returns text
language plpgsql
as $$
begin
    raise exception using
        errcode = p_sqlstate,
        message = regexp_replace(p_message, ': ', format(': item %s: ', p_item)),
        hint = p_hint;
end;
$$;

-- For a refusal that must be remembered. Raising would roll it back, so the answer names it in its column "error".
create or replace function earnest_private.refusal(p_name text)
returns text
language sql stable
as $$
    select e.name from earnest.errors e where e.name = p_name;
$$;
