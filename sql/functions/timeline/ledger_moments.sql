create or replace function earnest_private.ledger_moments(
    p_user earnest_private.users,
    p_page earnest_private.timeline_page
)
returns setof earnest.moment
language plpgsql stable
as $$
begin
    return query
    select
        m.at, t.kind::text, t.reason collate "default", m.outcome,
        nullif(concat_ws('; ', explain_transaction(t, m.account_id), m.note), '') collate "default",
        m.currency collate "default", m.amount, m.balance, t.public_id, m.key
    from (
        select a.id as account_id, a.currency, m.*
        from wallet_accounts a
        cross join lateral (
            (
                select
                    e.created_at, e.transaction_id, case when e.amount > 0 then 'paid' else 'debited' end, null::text,
                    e.amount, e.balance_after, moment_key('posted', e.id)
                from ledger_entries e
                where e.account_id = a.id and is_on_page(p_page, e.created_at, moment_key('posted', e.id))
                order by e.created_at desc fetch first (p_page.size) rows with ties
            )
            union all
            (
                select
                    t.voided_at, t.id, case when t.to_account_id = a.id then 'not_paid' end,
                    concat_ws(
                        ': ', 'voided while pending', (select c.reason from clawbacks c where c.transaction_id = t.id)
                    ),
                    case when t.to_account_id = a.id then t.amount else -t.amount end, null, moment_key('voided', t.id)
                from ledger_transactions t
                where greatest(t.from_account_id, t.to_account_id) = a.id and t.state = 'voided'
                    and t.original_id is null and is_on_page(p_page, t.voided_at, moment_key('voided', t.id))
                order by t.voided_at desc fetch first (p_page.size) rows with ties
            )
            union all
            select
                t.created_at, t.id, 'pending',
                coalesce(
                    'counts from ' || to_char(p.post_at at time zone 'UTC', 'YYYY-MM-DD HH24:MI "UTC"'),
                    'lapses at ' || to_char(p.void_at at time zone 'UTC', 'YYYY-MM-DD HH24:MI "UTC"'),
                    'waits for the back end'
                ),
                p.change, null, moment_key('pending', t.id)
            from pending_postings p
            cross join lateral (select * from ledger_transactions t where t.id = p.transaction_id limit 1) t
            where p.account_id = a.id and is_on_page(p_page, t.created_at, moment_key('pending', t.id))
        ) m (at, transaction_id, outcome, note, amount, balance, key)
        where a.user_id = p_user.id
        order by m.at desc, m.key collate "C" desc
        limit p_page.size
    ) m
    join ledger_transactions t on t.id = m.transaction_id;
end;
$$;

-- What the kind and the reason do not say, for the holder of that account.
create or replace function earnest_private.explain_transaction(
    t earnest_private.ledger_transactions,
    p_account_id integer
)
returns text
language plpgsql stable
as $$
begin
    return nullif(concat_ws('; ',
        case
            when t.from_account_id > 0 and t.to_account_id > 0 then (
                select case when a.id = t.from_account_id then 'from ' else 'to ' end || name_of_user(a.user_id)
                from wallet_accounts a where a.id = t.from_account_id::bigint + t.to_account_id - p_account_id
            )
        end,
        case t.kind::text
            when 'refund' then explain_undo(t.original_id)
            when 'reversal' then explain_undo(t.original_id)
            when 'correction' then (
                select c.reason from wallet_corrections c where c.transaction_public_id = t.public_id
            )
            when 'leaderboard_prize' then (
                select format('rank %s in the period from %s', p.rank, to_char(p.period_start, 'YYYY-MM-DD'))
                from leaderboard_prizes p where p.transaction_public_id = t.public_id
            )
            when 'withdrawal_hold' then (
                select 'the withdrawal is ' || w.status from withdrawal_requests w where w.hold_id = t.public_id
            )
            when 'withdrawal_refund' then (
                select concat_ws(': ', w.status, w.reason) from withdrawal_requests w where w.refund_id = t.public_id
            )
        end,
        (
            select explain_referral_reward(w.cause_id, w.level) from referral_rewards w
            where t.kind::text in ('referral_bonus', 'commission') and w.transaction_public_id = t.public_id
        ),
        case when t.kind in ('grant', 'spend', 'transfer', 'refund') then 'reference ' || t.reference end,
        (select m.memo from ledger_memos m where m.transaction_id = t.id),
        case when t.state = 'reversed' then case t.kind when 'spend' then 'later reversed' else 'later taken back' end
        end
    ), '');
end;
$$;

create or replace function earnest_private.explain_undo(p_original_id bigint)
returns text
language plpgsql stable
as $$
begin
    return (
        select concat_ws(' ', 'of the', replace(o.kind::text, '_', ' '), (
            select explain_referral_reward(w.cause_id, w.level) from referral_rewards w
            where w.transaction_public_id = o.public_id
        )) || coalesce((select ': ' || c.reason from clawbacks c where c.transaction_id = o.id), '')
        from ledger_transactions o where o.id = p_original_id
    );
end;
$$;

-- Whose referral a bonus or a commission came from.
create or replace function earnest_private.explain_referral_reward(p_cause_id uuid, p_level integer)
returns text
language plpgsql stable
as $$
declare
    v_referral referrals := (
        select r from referrals r
        where r.id = (select w.referral_id from referral_rewards w where w.cause_id = p_cause_id and w.level = p_level)
    );
begin
    if p_level = 0 then
        return 'for being referred by ' || name_of_user(v_referral.referrer_id);
    elsif p_cause_id = v_referral.public_id then
        return 'for referring ' || name_of_user(v_referral.referee_id);
    end if;
    return 'on a reward of ' || (
        select name_of_user(a.user_id) from wallet_accounts a
        where a.id = (select t.to_account_id from ledger_transactions t where t.public_id = p_cause_id)
    ) || case when p_level > 1 then format(' at level %s, through %s', p_level, name_of_user(v_referral.referee_id))
        else '' end;
end;
$$;
