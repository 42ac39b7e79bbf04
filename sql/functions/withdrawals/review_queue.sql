create or replace function earnest.review_queue(cursor uuid default null, page_size integer default 100)
returns table (
    id uuid, version integer, user_ref text, currency text, amount numeric, fee numeric, asset text,
    payout_amount numeric, provider text, destination text, requested_at timestamptz, joined_at timestamptz,
    flags text[], sources jsonb, earlier jsonb
)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    return query
    select
        w.public_id, w.version, u.user_ref collate "default", w.currency, w.amount, w.fee, w.asset, w.payout_amount,
        w.provider, w.destination, w.requested_at, coalesce(u.joined_at, u.created_at), review_flags(w, u),
        money_sources(w), (
            select coalesce(jsonb_agg(jsonb_build_object(
                'id', e.public_id, 'status', e.status, 'currency', e.currency, 'amount', e.amount::text,
                'destination', e.destination, 'requested_at', rfc3339(e.requested_at)
            )), '[]')
            from withdrawals_before(w.user_id, w, 5) e
        )
    from withdrawal_page('pending', cursor, page_size) w
    join users u on u.id = w.user_id
    order by w.requested_at, w.id;
end;
$$;

comment on function earnest.review_queue is
    'A page of the withdrawals that wait for a review, oldest first. Beside each: flags; the sources of the money, '
    'from the last 1,000 entries before it; and the user''s five earlier withdrawals. The cursor is the last id of the '
    'page before.';

create or replace function earnest_private.review_flags(
    p_request earnest_private.withdrawal_requests,
    p_user earnest_private.users
)
returns text[]
language plpgsql stable
as $$
begin
    return array_remove(array[
        (select o.obstacle from user_obstacles o where o.user_id = p_user.id),
        case when is_shared_destination(p_request.destination_id) then 'shared_destination' end,
        case when p_user.former_ids <> '{}' then 'shared_past' end,
        (select 'repeated_request' from withdrawal_requests r
            where r.user_id = p_user.id and r.fingerprint = p_request.fingerprint and r.id < p_request.id
                and r.day_ends_at = p_request.day_ends_at and r.refund_id is null
            limit 1),
        (select 'referral_' || r.status from referrals r
            where r.referee_id = p_user.id and r.status in ('held', 'rejected')),
        (select 'referee_held' from referrals r where r.referrer_id = p_user.id and r.status = 'held' limit 1),
        (select 'referee_rejected' from referrals r where r.referrer_id = p_user.id and r.status = 'rejected' limit 1),
        (select 'clawback' from clawbacks c where c.user_id = p_user.id limit 1)
    ], null);
end;
$$;

-- What came in, by kind and by its task, reason or sender: the 20 largest. What was undone since is left out.
create or replace function earnest_private.money_sources(p_request earnest_private.withdrawal_requests)
returns jsonb
language plpgsql stable
as $$
declare
    v_account_id integer := (find_transaction(p_request.hold_id)).from_account_id;
begin
    return (
        select coalesce(jsonb_agg(jsonb_build_object(
            'kind', s.kind, 'reason', s.reason, 'count', s.count, 'amount', s.amount::text,
            'from_user', (
                select u.user_ref from wallet_accounts a join users u on u.id = a.user_id where a.id = s.sender
            )
        ) order by s.amount desc, s.kind, s.reason), '[]')
        from (
            select t.kind, t.reason, t.from_account_id as sender, count(*), sum(e.amount - r.amount) as amount
            from (
                select e.transaction_id, e.amount from ledger_entries e
                where e.account_id = v_account_id and e.created_at <= p_request.requested_at
                order by e.created_at desc, e.id desc
                limit 1000
            ) e
            cross join lateral (select * from ledger_transactions t where t.id = e.transaction_id limit 1) t
            cross join lateral (
                select coalesce(sum(r.amount), 0) as amount from ledger_transactions r
                where r.original_id = t.id and r.kind = 'refund' and r.state = 'posted'
            ) r
            where e.amount > r.amount and t.state = 'posted' and t.original_id is null
            group by 1, 2, 3
            order by amount desc
            limit 20
        ) s
    );
end;
$$;
