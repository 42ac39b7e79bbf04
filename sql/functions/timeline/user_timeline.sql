create or replace function earnest.user_timeline(user_ref text, cursor text default null, page_size integer default 100)
returns setof earnest.moment
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_limit bigint := checked_page_size(page_size);
    v_parts text[] := regexp_match(cursor collate "C", '^(\S+Z) (.+)$');
    v_before timestamptz := 'infinity'::timestamptz;
    v_key text collate "C" := coalesce(v_parts[2], '');
begin
    if cursor is not null then
        begin
            v_before := parse_instant('cursor', coalesce(v_parts[1], ''));
        exception when sqlstate 'EA000' then
            perform fail('invalid_cursor', cursor);
        end;
    end if;
    return query
    select m.at, m.kind, m.subject, m.outcome, m.detail, m.currency, m.amount, m.balance, m.id, rfc3339(m.at) || ' ' || m.cursor
    from (
        select * from posted_moments(v_user, v_before, v_key, v_limit)
        union all
        select * from unpaid_moments(v_user, v_before, v_limit)
        union all
        select * from sample_moments(v_user, v_before, v_limit)
        union all
        select * from standing_moments(v_user, v_before, v_limit)
    ) m
    where (m.at, m.cursor collate "C") < (v_before, v_key)
    order by m.at desc, m.cursor collate "C" desc
    limit v_limit;
end;
$$;

comment on function earnest.user_timeline is
    'A page of a user''s whole story, newest first: money, samples, attempts, referrals, withdrawals and decisions. The '
    'outcome is "paid", "pending", "not_paid" or "debited" where money was at stake, and the detail says why. Pass '
    'the last row''s cursor for the next page.';

-- In these, the column cursor holds only what tells moments of one instant apart.
create or replace function earnest_private.posted_moments(
    p_user earnest_private.users,
    p_before timestamptz,
    p_key text,
    p_limit bigint
)
returns setof earnest.moment
language sql stable
as $$
    select
        e.created_at, t.kind, t.reason collate "default", case when e.amount > 0 then 'paid' else 'debited' end,
        nullif(concat_ws('; ',
            case when e.amount > 0 then 'from ' || t.from_user else 'to ' || t.to_user end,
            (select c.reason from clawbacks c join ledger_transactions r on r.original_id = c.transaction_id
                where r.id = t.serial),
            (select c.reason from wallet_corrections c where c.transaction_public_id = t.id),
            (select 'rank ' || p.rank from leaderboard_prizes p where p.transaction_public_id = t.id),
            (select w.status || coalesce(': ' || w.reason, '') from withdrawal_requests w where w.refund_id = t.id),
            case when t.state = 'reversed' then 'later taken back' end,
            case when t.kind in ('grant', 'spend', 'transfer', 'refund') then 'reference ' || t.reference end,
            t.memo
        ) collate "default", ''),
        t.currency collate "default", e.amount, e.balance_after, t.id, e.key
    from wallet_accounts a
    cross join lateral (
        select e.*, 'posted ' || lpad(e.id::text, 19, '0') as key from ledger_entries e
        where e.account_id = a.id and e.created_at <= p_before
            and (e.created_at < p_before or ('posted ' || lpad(e.id::text, 19, '0')) collate "C" < p_key)
        order by e.created_at desc, e.id desc limit p_limit
    ) e
    cross join lateral (select * from described_transactions d where d.serial = e.transaction_id limit 1) t
    where a.user_id = p_user.id;
$$;

create or replace function earnest_private.standing_moments(
    p_user earnest_private.users,
    p_before timestamptz,
    p_limit bigint
)
returns setof earnest.moment
language sql stable
as $$
    select m.at, m.kind, m.subject collate "default", null, m.detail collate "default", null, null::numeric, null::numeric,
        m.id, m.key collate "default"
    from (
        select coalesce(p_user.joined_at, p_user.created_at), 'joined', null, null, null::uuid, '0'
        union all
        select h.created_at, 'referral', h.status::text,
            concat_ws('; ', 'referred by ' || (select u.user_ref from users u where u.id = r.referrer_id), h.reason),
            r.public_id, 'referral ' || h.status
        from referrals r join referral_status_history h on h.referral_id = r.id
        where r.referee_id = p_user.id
        union all
        (
            select w.finished_at, 'withdrawal', 'paid', concat_ws(' ', w.payout_amount, w.asset, 'to ' || w.destination),
                w.public_id, 'withdrawal ' || w.id
            from withdrawal_requests w where w.user_id = p_user.id and w.status::text = 'paid'
        )
        union all
        (
            select a.created_at, 'decision', a.action, 'by ' || a.actor, as_uuid(a.subject), 'decision ' || a.id
            from audit_log a where a.user_id = p_user.id
        )
    ) m (at, kind, subject, detail, id, key)
    where m.at <= p_before
    order by m.at desc
    fetch first (2 * p_limit) rows with ties;
$$;
