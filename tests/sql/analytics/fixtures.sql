-- A test is one transaction, which the watermark would wait for. So it is moved by hand.
create function tests.roll_up()
returns void
language plpgsql
as $$
begin
    update earnest_private.ledger_watermark
    set safe_entry_id = coalesce((select max(e.id) from earnest_private.ledger_entries e), 0);
    perform tests.drain('analytics'), tests.drain('activity-rollup'), tests.drain('activity-recount');
end;
$$;

create function tests.all_rollups()
returns text[]
language sql
as $$
    select array(
        select r::text from earnest.daily_money r
        union all select r::text from earnest.daily_movements r
        union all select r::text from earnest.daily_users r
        union all select r::text from earnest.daily_tasks r
        union all select r::text from earnest.daily_referrals r
        order by 1
    );
$$;
