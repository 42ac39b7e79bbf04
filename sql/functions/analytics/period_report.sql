create or replace function earnest.period_report(
    from_date date default null,
    to_date date default null,
    currency text default null,
    per text default 'currency',
    cursor text default null,
    page_size integer default 1000
)
returns setof earnest.report_line
language plpgsql stable security definer set search_path = earnest_private, pg_temp
set plan_cache_mode = force_custom_plan
as $$
declare
    v_span record := report_days(from_date, to_date);
    v_per text := checked_choice('per', coalesce(per, 'currency'), 'currency', 'reason', 'user');
    v_limit bigint := checked_page_size(coalesce(page_size, 1000));
    v_code text := optional_currency(currency);
    v_currency currencies;
begin
    if v_per <> 'currency' and v_code is null then
        perform fail('missing_argument', 'currency, for a report per reason or user,');
    elsif cursor collate "C" !~ (case v_per when 'user' then '^\d{1,10}$' when 'reason' then '^=' else '' end) then
        perform fail('invalid_cursor', cursor);
    end if;

    for v_currency in
        select * from currencies c
        where (c.code = v_code) is not false and (v_per <> 'currency' or (c.code > cursor) is not false)
        order by c.code limit v_limit
    loop
        if v_per = 'user' then
            return query select * from user_lines(v_currency, v_span.first, v_span.last, cursor::bigint, v_limit);
        elsif v_per = 'reason' then
            return query select * from reason_lines(v_currency, v_span.first, v_span.last, substr(cursor, 2), v_limit);
        else
            return query
            select * from add_up_parts(
                v_currency, array(select report_parts(v_currency, v_span.first, v_span.last)), null, null,
                v_currency.code
            );
        end if;
    end loop;
end;
$$;

comment on function earnest.period_report is
    'The users'' balances at the start and end of a span of days, by default the last 30, and what moved them, per '
    '"currency", "reason" or "user". withdrawals is what left the balances, less what came back. The pending amounts '
    'are as at the end. It is exact whether or not a worker has run. Pass the last row''s cursor for the next page.';

-- Adds up a page's worth of the rollups' reasons at a time. A reason with no figures has no line, so it may take more.
create or replace function earnest_private.reason_lines(
    p_currency earnest_private.currencies,
    p_first date,
    p_last date,
    p_after text,
    p_limit bigint
)
returns setof earnest.report_line
language plpgsql stable
as $$
declare
    v_after text := p_after;
    v_until text;
    v_wanted bigint := p_limit;
    v_reach bigint := p_limit;
    v_found bigint;
begin
    loop
        select m.reason into v_until from analytics_movements m
        where m.currency = p_currency.code and is_reason_within(m.reason, v_after, null)
        group by m.reason order by m.reason offset v_reach - 1 limit 1;

        return query
        select l.*
        from (
            select p.reason, array_agg(p) as parts from report_parts(p_currency, p_first, p_last, v_after, v_until) p
            where is_reason_within(p.reason, v_after, v_until)
            group by p.reason
        ) g
        cross join add_up_parts(p_currency, g.parts, nullif(g.reason, ''), null, '=' || g.reason) l
        where has_figures(l)
        order by g.reason collate "C"
        limit v_wanted;
        get diagnostics v_found = row_count;

        v_wanted := v_wanted - v_found;
        exit when v_wanted = 0 or v_until is null;
        v_after := v_until;
        v_reach := 2 * v_reach;
    end loop;
end;
$$;

create or replace function earnest_private.is_reason_within(p_reason text, p_after text, p_until text)
returns boolean
language sql immutable
as $$
    select (p_after is null or p_reason collate "C" > p_after) and (p_until is null or p_reason collate "C" <= p_until);
$$;

-- The rollups, then the postings that they do not hold yet, then what was pending. Only the first keep to the page.
create or replace function earnest_private.report_parts(
    p_currency earnest_private.currencies,
    p_first date,
    p_last date,
    p_after text default null,
    p_until text default null
)
returns setof earnest_private.report_part
language plpgsql stable
as $$
declare
    v_zone text := reporting_zone();
    v_after_id bigint := (select p.last_entry_id from analytics_progress p where p.only_row);
begin
    return query
    select m.reason, case when m.date < p_first then 'opening' else m.movement end, sum(m.amount * s.to_balances)
    from (
        select m.date, m.movement, m.reason, m.amount from analytics_movements m
        where m.currency = p_currency.code and is_reason_within(m.reason, p_after, p_until)
        union all
        select (p.posted_at at time zone v_zone)::date, p.movement, p.reason, p.amount
        -- The upper bound and the offset keep the plan on the entries' ids, whatever the statistics say.
        from (select * from counted_postings p where p.entry_id > v_after_id and p.entry_id < 1e18::bigint offset 0) p
        where p.currency_id = p_currency.id
    ) m
    join movement_signs s on s.movement = m.movement
    where m.date <= p_last
    group by 1, 2
    union all
    select p.reason, p.movement, sum(p.change) from pending_at(midnight(p_last + 1, v_zone)) p
    where p.currency_id = p_currency.id
    group by 1, 2
    union all
    select '', 'opening', 0;
end;
$$;

create or replace function earnest_private.pending_at(p_time timestamptz)
returns table (currency_id smallint, account_id integer, reason text, movement text, change numeric)
language sql stable
as $$
    select
        t.currency_id, greatest(t.from_account_id, t.to_account_id), coalesce(t.reason, ''),
        case when movement_of(t) in ('issued', 'taken_back') then 'pending_grants' else 'pending_spends' end,
        case when t.to_account_id > 0 then t.amount else -t.amount end
    from ledger_transactions t
    where t.began_pending and coalesce(t.posted_at, t.voided_at, 'infinity') >= p_time and t.created_at < p_time;
$$;

-- From the entries themselves, in the order that the accounts were opened. An erased user has no user_ref.
create or replace function earnest_private.user_lines(
    p_currency earnest_private.currencies,
    p_first date,
    p_last date,
    p_after_account_id bigint,
    p_limit bigint
)
returns setof earnest.report_line
language plpgsql stable
as $$
declare
    v_start timestamptz := midnight(p_first, reporting_zone());
    v_end timestamptz := midnight(p_last + 1, reporting_zone());
begin
    return query
    select l.*
    from wallet_accounts a
    cross join add_up_parts(p_currency, array(
        select row('', 'opening', (
            select e.balance_after from ledger_entries e where e.account_id = a.id and e.created_at < v_start
            order by e.created_at desc, e.id desc limit 1
        ))::report_part
        union all
        select row(
            '', (select movement_of(t) from ledger_transactions t where t.id = e.transaction_id), e.amount
        )::report_part
        from ledger_entries e where e.account_id = a.id and e.created_at >= v_start and e.created_at < v_end
        union all
        select row('', p.movement, p.change)::report_part from pending_at(v_end) p where p.account_id = a.id
    ), null, (select u.user_ref from users u where u.id = a.user_id), a.id::text) l
    where a.id > coalesce(p_after_account_id, 0) and a.currency_id = p_currency.id and has_figures(l)
    order by a.id
    limit p_limit;
end;
$$;

create or replace function earnest_private.add_up_parts(
    p_currency earnest_private.currencies,
    p_parts earnest_private.report_part[],
    p_reason text,
    p_user_ref text,
    p_cursor text
)
returns setof earnest.report_line
language sql stable
as $$
    select
        p_currency.code collate "default", p_reason collate "default", p_user_ref collate "default",
        z + coalesce(sum(p.change) filter (where p.movement = 'opening'), 0),
        z + coalesce(sum(p.change) filter (where p.movement = 'imported'), 0),
        z + coalesce(sum(p.change) filter (where p.movement = 'issued'), 0),
        z - coalesce(sum(p.change) filter (where p.movement = 'taken_back'), 0),
        z - coalesce(sum(p.change) filter (where p.movement = 'spent'), 0),
        z + coalesce(sum(p.change) filter (where p.movement = 'refunded'), 0),
        z + coalesce(sum(p.change) filter (where p.movement = 'transferred'), 0),
        z - coalesce(sum(p.change) filter (where p.movement in ('held', 'released')), 0),
        z + coalesce(sum(p.change) filter (where not starts_with(p.movement, 'pending_')), 0),
        z + coalesce(sum(p.change) filter (where p.movement = 'pending_grants'), 0),
        z - coalesce(sum(p.change) filter (where p.movement = 'pending_spends'), 0),
        p_cursor collate "default"
    from unnest(p_parts) p, round(0, p_currency.decimals) z
    group by z;
$$;

create or replace function earnest_private.has_figures(l earnest.report_line)
returns boolean
language sql immutable
as $$
    select 0 <> any (array[
        l.opening, l.imported, l.issued, l.taken_back, l.spent, l.refunded, l.transferred, l.withdrawals,
        l.pending_grants, l.pending_spends
    ]);
$$;
