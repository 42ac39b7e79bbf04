create or replace function earnest.preview_task_cost(
    arrival_kind text,
    min_total numeric,
    amount numeric,
    from_date date,
    to_date date,
    repeats text default 'daily',
    measure text default 'sum',
    max_per_user integer default null,
    out completions bigint,
    out users bigint,
    out cost numeric,
    out users_with_samples bigint,
    out most_for_one_user numeric
)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_kind text := checked_name('arrival_kind', arrival_kind);
    v_min_total numeric := checked_min_total(min_total);
    v_repeats text := checked_choice('repeats', coalesce(repeats, 'daily'), 'once', 'daily', 'weekly', 'monthly');
    v_measure text := checked_choice('measure', coalesce(measure, 'sum'), 'sum', 'count');
    v_most integer := checked_count('max_per_user', max_per_user);
    v_now timestamptz := clock();
begin
    if (amount > 0 and amount < 1e38) is not true then
        perform fail('invalid_amount', 'amount', amount::text);
    elsif num_nulls(checked_date('from_date', from_date), checked_date('to_date', to_date)) > 0 then
        perform fail('missing_argument', 'each of from_date and to_date');
    elsif to_date < from_date then
        perform fail('conflicting_arguments', 'to_date is before from_date');
    end if;

    select
        coalesce(sum(e.paid), 0), count(*) filter (where e.paid > 0), coalesce(sum(e.paid), 0) * amount, count(*),
        coalesce(max(e.paid), 0) * amount
    into completions, users, cost, users_with_samples, most_for_one_user
    from users u
    cross join lateral (
        select least(count(*) filter (where w.total >= v_min_total), v_most) as paid
        from (
            select sum(d.total) as total
            from daily_sums(u.id, v_kind, from_date, to_date, v_now, v_measure) d
            group by period_of(v_repeats, d.local_date)
        ) w
        having count(*) > 0
    ) e
    where u.suspended_at is null;
end;
$$;

comment on function earnest.preview_task_cost is
    'What a task on arrivals would have paid between two local days, had the stored samples all come in time. It '
    'leaves out suspended users, and writes nothing.';
