create or replace function earnest.daily_totals(
    user_ref text,
    kind text,
    from_date date default null,
    to_date date default null
)
returns table (local_date date, total numeric)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_kind text := checked_name('kind', kind);
    v_now timestamptz := clock();
    v_to date := coalesce(checked_date('to_date', to_date), local_day(v_user, v_now));
    v_from date := coalesce(checked_date('from_date', from_date), v_to - 29);
begin
    if v_to - v_from >= 1000 then
        perform fail('limit_exceeded', 'the span from from_date to to_date', '1,000 days');
    end if;
    return query
    select d.local_date, d.total from daily_sums(v_user.id, v_kind, v_from, v_to, v_now) d order by d.local_date;
end;
$$;

comment on function earnest.daily_totals is
    'A user''s total of one kind on each local day that has samples, as tasks count it. By default, the last 30 days.';
