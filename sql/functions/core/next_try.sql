-- Null after the fifth failure, which sets the row aside.
create or replace function earnest_private.next_try(p_failures integer)
returns timestamptz
language sql
as $$
    select case when p_failures < 5 then clock() + interval '1 second' * 4 ^ (p_failures - 1) end;
$$;
