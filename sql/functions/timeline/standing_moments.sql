-- Joining, referrals on both sides, payouts, and what operators and the back end decided.
create or replace function earnest_private.standing_moments(
    p_user earnest_private.users,
    p_page earnest_private.timeline_page
)
returns setof earnest.moment
language plpgsql stable
as $$
begin
    return query
    select
        m.at, m.kind, m.subject collate "default", m.outcome, m.detail collate "default", null, null::numeric,
        null::numeric, m.id, m.key collate "default"
    from (
        select coalesce(p_user.joined_at, p_user.created_at), 'joined', null, null::text, null, null::uuid, '0'
        union all
        select
            h.created_at, 'referral', 'by ' || name_of_user(r.referrer_id), null,
            case h.status when 'pending' then 'entered the code' else referral_in_words(h) end, r.public_id,
            moment_key('1 referral', h.id)
        from referrals r join referral_status_history h on h.referral_id = r.id
        where r.referee_id = p_user.id
        union all
        select
            r.created_at, 'referral', 'of ' || name_of_user(r.referee_id),
            case r.status when 'rejected' then 'not_paid' when 'active' then null else 'pending' end,
            (
                select referral_in_words(h) from referral_status_history h
                where h.referral_id = r.id and h.status = r.status
            ),
            r.public_id, moment_key('2 referral', r.id)
        from (
            select * from referrals r
            where r.referrer_id = p_user.id and is_on_page(p_page, r.created_at, moment_key('2 referral', r.id))
            order by r.created_at desc fetch first (p_page.size) rows with ties
        ) r
        union all
        (
            select
                w.finished_at, 'withdrawal', 'paid', null,
                concat_ws(' ', w.payout_amount, w.asset, 'to ' || w.destination), w.public_id,
                moment_key('withdrawal', w.id)
            from withdrawal_requests w
            where w.user_id = p_user.id and w.payout_id is not null
                and is_on_page(p_page, w.finished_at, moment_key('withdrawal', w.id))
            order by w.finished_at desc fetch first (p_page.size) rows with ties
        )
        union all
        (
            select
                a.created_at, 'decision', translate(a.action, '._', '  '), null, 'by ' || a.actor, as_uuid(a.subject),
                moment_key('decision', a.id)
            from audit_log a
            where a.user_id = p_user.id and is_on_page(p_page, a.created_at, moment_key('decision', a.id))
            order by a.created_at desc fetch first (p_page.size) rows with ties
        )
    ) m (at, kind, subject, outcome, detail, id, key);
end;
$$;

create or replace function earnest_private.referral_in_words(p_change earnest_private.referral_status_history)
returns text
language sql immutable
as $$
    select case p_change.status
        when 'pending' then 'has not qualified yet' when 'held' then 'held for review' when 'active' then 'activated'
        else 'rejected'
    end || coalesce(': ' || p_change.reason, '');
$$;
