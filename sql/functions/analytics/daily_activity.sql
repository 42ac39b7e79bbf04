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
