-- A user's moments of those kinds, oldest first, as "subject | outcome | detail".
create function tests.story(user_ref text, variadic kinds text[])
returns text[]
language sql
as $$
    select array(
        select concat_ws(' | ', m.subject, m.outcome, m.detail)
        from earnest.user_timeline(user_ref, page_size => 1000) with ordinality m
        where m.kind = any (kinds)
        order by m.ordinality desc
    );
$$;

create function tests.paged_timeline(user_ref text, page_size integer)
returns earnest.moment[]
language plpgsql
as $$
declare
    v_all earnest.moment[] := '{}';
    v_page earnest.moment[];
begin
    loop
        v_page := array(select m from earnest.user_timeline(user_ref, v_all[cardinality(v_all)].cursor, page_size) m);
        v_all := v_all || v_page;
        exit when cardinality(v_page) < page_size;
    end loop;
    return v_all;
end;
$$;
