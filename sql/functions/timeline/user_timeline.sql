create or replace function earnest.user_timeline(user_ref text, cursor text default null, page_size integer default 100)
returns setof earnest.moment
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_parts text[] := regexp_match(cursor collate "C", '^(\S+Z) (.+)$');
    v_page timeline_page := row('infinity', coalesce(v_parts[2], ''), checked_page_size(page_size));
begin
    if cursor is not null then
        begin
            v_page.before := parse_instant('cursor', coalesce(v_parts[1], ''));
        exception when sqlstate 'EA000' then
            perform fail('invalid_cursor', cursor);
        end;
    end if;
    -- Each source gives a page of its own. Its column cursor holds only what tells moments of one instant apart.
    return query
    select
        m.at, m.kind, m.subject, m.outcome, m.detail, m.currency, m.amount, m.balance, m.id,
        rfc3339(m.at) || ' ' || m.cursor
    from (
        select * from ledger_moments(v_user, v_page)
        union all
        select * from unpaid_moments(v_user, v_page)
        union all
        select * from sample_moments(v_user, v_page)
        union all
        select * from standing_moments(v_user, v_page)
    ) m
    where is_on_page(v_page, m.at, m.cursor)
    order by m.at desc, m.cursor collate "C" desc
    limit v_page.size;
end;
$$;

comment on function earnest.user_timeline is
    'A page of a user''s whole story, newest first: money, samples, attempts, referrals, withdrawals and decisions. '
    'The outcome is "paid", "pending", "not_paid" or "debited" where money was at stake, and the detail says why. Pass '
    'the last row''s cursor for the next page.';

-- A source must ask this before it takes its page, or the moments of one instant that were shown would fill that.
-- The first half is for its index.
create or replace function earnest_private.is_on_page(
    p_page earnest_private.timeline_page,
    p_at timestamptz,
    p_key text
)
returns boolean
language sql immutable
as $$
    select p_at <= p_page.before and (p_at < p_page.before or p_key collate "C" < p_page.key);
$$;

-- So that moments of one instant and kind sort as they were made.
create or replace function earnest_private.moment_key(p_kind text, p_id bigint)
returns text
language sql immutable
as $$
    select p_kind || ' ' || lpad(p_id::text, 19, '0');
$$;

-- A name is looked up as the page is read and never stored, so erasure leaves none on anybody's timeline.
create or replace function earnest_private.name_of_user(p_user_id bigint)
returns text
language plpgsql stable
as $$
begin
    return coalesce((select u.user_ref from users u where u.id = p_user_id), 'an erased user');
end;
$$;
