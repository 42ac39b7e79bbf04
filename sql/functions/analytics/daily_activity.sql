create or replace view earnest.daily_users as
select d.date, d.active_users, d.new_users from earnest_private.analytics_days d
where d.active_users > 0 or d.new_users > 0;

comment on view earnest.daily_users is
    'Each day''s new users, by joined_at, and its active ones: who sent a fresh sample, began a task, or earned, '
    'spent, transferred or asked to withdraw.';

create or replace view earnest.daily_referrals as
select d.date, d.referred, d.qualified, d.activated, d.held, d.rejected
from earnest_private.analytics_days d where d.referred > 0;

comment on view earnest.daily_referrals is 'The users who were referred on each day, and how far they have come since.';

create or replace view earnest.daily_tasks as
select
    d.date, t.name as task, sum(d.started) as started, sum(d.submitted) as submitted, sum(d.completed) as completed,
    sum(d.failed) as failed, sum(d.expired) as expired, t.currency,
    round(sum(d.cost), (select c.decimals from earnest_private.currencies c where c.code = t.currency)) as cost
from (
    select d.date, d.task_id, d.started, d.submitted, d.completed, d.failed, d.expired, 0::numeric as cost
    from earnest_private.analytics_task_days d
    union all
    select
        m.date, (select t.id from earnest_private.tasks t where t.name = m.reason), 0, 0, 0, 0, 0,
        case m.movement when 'issued' then m.amount else -m.amount end
    from earnest_private.analytics_movements m
    where m.source in ('task_reward', 'streak_bonus')
) d
join earnest_private.tasks t on t.id = d.task_id
group by d.date, t.id;

comment on view earnest.daily_tasks is
    'The attempts that began on each day, and how far they have come since. cost is what was posted that day, with '
    'streak bonuses and less clawbacks.';

create or replace function earnest.users_by_day(from_date date default null, to_date date default null)
returns setof earnest.daily_users
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_span record := report_days(from_date, to_date);
begin
    return query
    select v_span.first + n, coalesce(d.active_users, 0), coalesce(d.new_users, 0)
    from generate_series(0, v_span.last - v_span.first) n
    left join analytics_days d on d.date = v_span.first + n
    order by n;
end;
$$;

comment on function earnest.users_by_day is 'daily_users for every day between two, by default the last 30.';

create or replace function earnest.task_funnel(from_date date default null, to_date date default null)
returns table (
    task text, started bigint, submitted bigint, completed bigint, failed bigint, expired bigint, currency text,
    cost numeric
)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_span record := report_days(from_date, to_date);
begin
    return query
    select
        d.task, sum(d.started)::bigint, sum(d.submitted)::bigint, sum(d.completed)::bigint, sum(d.failed)::bigint,
        sum(d.expired)::bigint, d.currency, sum(d.cost)
    from earnest.daily_tasks d
    where d.date between v_span.first and v_span.last
    group by d.task, d.currency
    order by d.task;
end;
$$;

comment on function earnest.task_funnel is 'daily_tasks added up between two days, by default the last 30.';

create or replace function earnest.referral_funnel(from_date date default null, to_date date default null)
returns table (referred bigint, qualified bigint, activated bigint, held bigint, rejected bigint)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_span record := report_days(from_date, to_date);
begin
    return query
    select
        coalesce(sum(d.referred), 0), coalesce(sum(d.qualified), 0), coalesce(sum(d.activated), 0),
        coalesce(sum(d.held), 0), coalesce(sum(d.rejected), 0)
    from earnest.daily_referrals d
    where d.date between v_span.first and v_span.last;
end;
$$;

comment on function earnest.referral_funnel is 'daily_referrals added up between two days, by default the last 30.';
