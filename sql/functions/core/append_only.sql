create or replace function earnest_private.refuse_rewrite()
returns trigger
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform fail('append_only', tg_op, tg_table_name);
    return null;
end;
$$;
