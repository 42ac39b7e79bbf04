-- Each metric's scores over a period, with the time that each was reached.

-- A subquery or a volatile call among the arguments of any of these would keep it from being inlined. Inlined, with
-- constants, only the board's own branch is planned, and for the period's real size.
create or replace function earnest_private.board_scores(
    p_board earnest_private.leaderboards,
    p_currency_id smallint,
    p_period date,
    p_start timestamptz,
    p_end timestamptz,
    p_now timestamptz
)
returns setof earnest_private.leaderboard_score
language sql stable
as $$
    select * from earned_scores(p_currency_id, p_start, p_end) where p_board.metric = 'earned'
    union all
    select * from referral_scores(p_start, p_end) where p_board.metric = 'referrals'
    union all
    select * from sample_scores(p_board.arrival_kind, p_period, period_after(p_board.period, p_period), p_now)
    where p_board.metric = 'samples'
    union all
    select * from streak_scores(p_board.task_id, p_period, period_after(p_board.period, p_period))
    where p_board.metric = 'streak';
$$;

-- What is taken back comes off the period that it was earned in.
create or replace function earnest_private.earned_scores(
    p_currency_id smallint,
    p_start timestamptz,
    p_end timestamptz
)
returns setof earnest_private.leaderboard_score
language sql stable
as $$
    select a.user_id, e.score, e.reached_at, e.tiebreak
    from (
        select
            t.to_account_id, sum(t.amount - coalesce(r.amount, 0)) as score, max(t.posted_at) as reached_at,
            max(t.id) as tiebreak
        from ledger_transactions t
        left join (
            select r.original_id, sum(r.amount) as amount from ledger_transactions r where r.kind = 'refund' group by 1
        ) r on r.original_id = t.id
        where t.currency_id = p_currency_id and t.posted_at >= p_start and t.posted_at < p_end and t.state = 'posted'
            and t.kind in ('grant', 'task_reward', 'streak_bonus', 'referral_bonus', 'commission')
            and (r.amount = t.amount) is not true
        group by t.to_account_id
    ) e
    join wallet_accounts a on a.id = e.to_account_id;
$$;

create or replace function earnest_private.referral_scores(p_start timestamptz, p_end timestamptz)
returns setof earnest_private.leaderboard_score
language sql stable
as $$
    select r.referrer_id, count(*)::numeric, max(a.at), max(r.id)
    from referrals r
    join (select referral_id, coalesce(counts_at, created_at) as at from referral_activations) a on a.referral_id = r.id
    where r.status = 'active' and a.at >= p_start and a.at < p_end
    group by r.referrer_id;
$$;

-- By each user's own days, as tasks count them.
create or replace function earnest_private.sample_scores(p_kind text, p_first date, p_after date, p_now timestamptz)
returns setof earnest_private.leaderboard_score
language sql stable
as $$
    select u.id, s.score, s.reached_at, 0::bigint
    from users u
    cross join lateral (
        select trim_scale(sum(d.total)) as score, max(d.reached_at) as reached_at
        from daily_sums(u.id, p_kind, p_first, p_after - 1, p_now) d
    ) s;
$$;

-- The longest that the streak was on any day of the period, less its days whose reward was taken back.
create or replace function earnest_private.streak_scores(p_task_id integer, p_first date, p_after date)
returns setof earnest_private.leaderboard_score
language sql stable
as $$
    select distinct on (c.user_id)
        c.user_id,
        case
            when c.user_id in (select b.user_id from clawbacks b) then c.streak - days_taken_back(c)
            when p_first = '-infinity' then c.longest_streak
            else c.streak
        end::numeric,
        c.completed_at, c.attempt_id
    from task_completions c
    where (p_task_id is null or c.task_id = p_task_id) and c.streak is not null
        and c.period >= p_first and c.period < p_after
    order by c.user_id, 2 desc, c.completed_at, c.attempt_id;
$$;

create or replace function earnest_private.days_taken_back(p_last earnest_private.task_completions)
returns bigint
language plpgsql stable set plan_cache_mode = force_generic_plan set enable_seqscan = off
as $$
begin
    return (
        select count(*) from task_completions c
        where c.task_id = p_last.task_id and c.user_id = p_last.user_id and c.turn = 1
            and c.period between p_last.streak_began_on and p_last.period
            and c.transaction_public_id = any (array(
                select t.public_id from clawbacks b join ledger_transactions t on t.id = b.transaction_id
                where b.user_id = p_last.user_id
            ))
    );
end;
$$;
