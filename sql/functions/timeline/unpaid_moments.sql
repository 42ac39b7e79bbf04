-- Rewards that are still to come, or never came. A claim that was refused rolled back, and left nothing to show.
create or replace function earnest_private.unpaid_moments(
    p_user earnest_private.users,
    p_before timestamptz,
    p_limit bigint
)
returns setof earnest.moment
language sql stable
as $$
    select
        m.at, m.kind, m.subject collate "default", m.outcome, m.detail collate "default", m.currency collate "default",
        m.amount, null::numeric, m.id, m.key collate "default"
    from (
        select
            t.created_at, t.kind::text, t.reason, 'pending',
            coalesce('counts from ' || rfc3339(p.post_at), 'lapses at ' || rfc3339(p.void_at), 'waits for the back end'),
            a.currency, p.change, t.public_id, 'pending ' || t.id
        from wallet_accounts a
        join pending_postings p on p.account_id = a.id
        join ledger_transactions t on t.id = p.transaction_id
        where a.user_id = p_user.id

        union all
        select
            t.voided_at, t.kind::text, t.reason, 'not_paid',
            concat_ws(': ', 'voided while pending', (select c.reason from clawbacks c where c.transaction_id = t.id)),
            a.currency, t.amount, t.public_id, 'voided ' || t.id
        from wallet_accounts a
        join ledger_transactions t on t.to_account_id = a.id and t.state = 'voided' and t.original_id is null
        where a.user_id = p_user.id

        union all
        select
            coalesce(a.finished_at, a.submitted_at, a.started_at), 'attempt', t.name,
            case when a.state = 'active' then 'pending' else 'not_paid' end,
            case
                when a.state <> 'active' then concat_ws(': ', a.state, a.reason)
                when a.submitted_at is null then 'started, and not yet claimed'
                else 'being verified'
            end,
            t.currency, t.amount, a.public_id, 'attempt ' || a.id
        from (
            select * from task_attempts a where a.user_id = p_user.id and a.state = 'active'
            union all
            (
                select * from task_attempts a
                where a.user_id = p_user.id and a.state in ('failed', 'expired') and a.finished_at <= p_before
                order by a.finished_at desc fetch first (2 * p_limit) rows with ties
            )
        ) a
        join tasks t on t.id = a.task_id

        union all
        select b.received_at, 'postback', t.name, 'not_paid', b.outcome, t.currency, t.amount, null, 'postback ' || b.event_digest
        from (
            select * from task_postbacks b
            where b.user_id = p_user.id and b.transaction_public_id is null and b.received_at <= p_before
            order by b.received_at desc fetch first (2 * p_limit) rows with ties
        ) b
        join tasks t on t.id = b.task_id

        union all
        select c.claimed_at, 'box_prize', b.name, 'not_paid', 'the draw gave nothing', null, null, null, 'box ' || c.key_digest
        from mystery_boxes b
        cross join lateral (
            select * from mystery_box_claims c
            where c.box_id = b.id and c.user_id = p_user.id and c.transaction_public_id is null
                and c.claimed_at <= p_before
            order by c.claimed_at desc fetch first (2 * p_limit) rows with ties
        ) c

        union all
        select
            w.created_at, case when w.cause_id = r.public_id then 'referral_bonus' else 'commission' end,
            (select u.user_ref from users u where u.id = r.referee_id), 'not_paid',
            case when w.amount = 0 then 'it rounded to zero'
                else 'the budget had no room, or the user was suspended or the earner themselves' end,
            w.currency, w.amount, r.public_id, 'unpaid ' || w.cause_id || w.level
        from (
            select r.*, true as is_own from referrals r where r.referee_id = p_user.id
            union all
            select r.*, false from referrals r where r.referrer_id = p_user.id
        ) r
        join referral_rewards w on w.referral_id = r.id and w.status = 'unpaid' and (w.level = 0) = r.is_own
    ) m (at, kind, subject, outcome, detail, currency, amount, id, key);
$$;
