-- Rewards that have no transaction. A claim that was refused rolled back, and left nothing to show.
create or replace function earnest_private.unpaid_moments(
    p_user earnest_private.users,
    p_page earnest_private.timeline_page
)
returns setof earnest.moment
language plpgsql stable
as $$
begin
    return query
    select
        m.at, m.kind, coalesce(t.name, m.subject) collate "default", m.outcome, m.detail collate "default",
        coalesce(m.currency, t.currency) collate "default", coalesce(m.amount, t.amount), null::numeric, m.id,
        m.key collate "default"
    from (
        select
            coalesce(a.submitted_at, a.started_at), 'attempt', a.task_id, null::text, 'pending',
            case when a.submitted_at is null then 'started, and not yet claimed' else 'being verified' end,
            null::text, null::numeric, a.public_id, moment_key('attempt', a.id)
        from task_attempts a where a.user_id = p_user.id and a.state = 'active'
        union all
        (
            select
                a.finished_at, 'attempt', a.task_id, null, 'not_paid',
                case
                    when a.state = 'expired'
                        then concat_ws('; ', 'it ran out of time', 'wrong codes: ' || nullif(a.wrong_guesses, 0))
                    when a.reviewer is not null and a.reason is null then 'the proof was rejected'
                    else objection_in_words(a.reason)
                end,
                null, null, a.public_id, moment_key('attempt', a.id)
            from task_attempts a
            where a.user_id = p_user.id and a.state in ('failed', 'expired')
                and is_on_page(p_page, a.finished_at, moment_key('attempt', a.id))
            order by a.finished_at desc fetch first (p_page.size) rows with ties
        )
        union all
        (
            select
                b.received_at, 'postback', b.task_id, null, 'not_paid', objection_in_words(b.outcome), null, null, null,
                'postback ' || b.event_digest || b.task_id
            from task_postbacks b
            where b.user_id = p_user.id and b.transaction_public_id is null
                and is_on_page(p_page, b.received_at, 'postback ' || b.event_digest || b.task_id)
            order by b.received_at desc fetch first (p_page.size) rows with ties
        )
        union all
        (
            select
                c.claimed_at, 'box_prize', null, (select b.name from mystery_boxes b where b.id = c.box_id),
                'not_paid', 'the draw gave nothing', null, null, null, 'box ' || c.key_digest
            from mystery_box_claims c
            where c.user_id = p_user.id and c.transaction_public_id is null
                and is_on_page(p_page, c.claimed_at, 'box ' || c.key_digest)
            order by c.claimed_at desc fetch first (p_page.size) rows with ties
        )
        union all
        select
            w.created_at, w.kind, w.task_id, null, 'not_paid',
            concat_ws('; ', explain_referral_reward(w.cause_id, w.level), w.reason), w.currency, w.amount, null,
            moment_key('unpaid', w.id)
        from (
            select * from unpaid_rewards w
            where w.user_id = p_user.id and is_on_page(p_page, w.created_at, moment_key('unpaid', w.id))
            order by w.created_at desc, w.id desc limit p_page.size
        ) w
    ) m (at, kind, task_id, subject, outcome, detail, currency, amount, id, key)
    left join tasks t on t.id = m.task_id;
end;
$$;

-- Anything else is a reviewer's own words.
create or replace function earnest_private.objection_in_words(p_reason text)
returns text
language sql immutable
as $$
    select case p_reason
        when 'suspended' then 'the user was suspended'
        when 'already_completed' then 'the user had completed it already'
        when 'max_per_user' then 'the user had reached max_per_user'
        when 'cooling_down' then 'its cooldown had not ended'
        when 'locked' then 'a task that it requires was not completed'
        when 'not_started' then 'it had not begun'
        when 'ended' then 'it was over'
        when 'paused' then 'it was paused'
        when 'archived' then 'it was archived'
        when 'sold_out' then 'it had reached max_completions'
        when 'budget_exhausted' then 'its budget had no room'
        when 'no_attempt' then 'the user had no attempt under way'
        when 'not_a_member' then 'the user was not in the channel'
        when 'could_not_be_checked' then 'the channel could not be checked'
        else p_reason
    end;
$$;
