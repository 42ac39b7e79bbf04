-- One batch of a retention job. p_old is a condition on the table's columns, in which $1 is p_age ago.
create or replace function earnest_private.delete_old(p_table regclass, p_old text, p_age interval, out deleted integer)
language plpgsql
as $$
begin
    execute format(
        'delete from %1$s where ctid = any (array(select ctid from %1$s where %2$s limit 1000 for update skip locked))',
        p_table, p_old
    ) using clock() - p_age;
    get diagnostics deleted = row_count;
end;
$$;
