-- Never returns. It has a result type so that it can stand in a branch of a CASE.
create or replace function earnest_private.fail(p_name text, variadic p_values text[] default '{}')
returns text
language plpgsql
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
    raise exception using
        errcode = v_error.sqlstate,
        message = p_name || ': ' || format(v_error.message, variadic v_values),
        hint = format(v_error.hint, variadic v_values);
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
