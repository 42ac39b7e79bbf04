create or replace view earnest.referral_policy as
select
    p.currency, p.referrer_amount, p.referee_amount, p.activates_on,
    (select t.name from earnest_private.tasks t where t.id = p.task_id) as task,
    p.min_earned, p.commission_percents, p.commission_for, p.new_for, p.pending_for, p.budget,
    round((select sum(s.remaining) from earnest_private.pool_shards s where s.pool_id = p.budget_id), scale(p.budget))
        as budget_left,
    p.max_per_hour, p.max_per_day, p.min_time
from earnest_private.referral_policy p;

comment on view earnest.referral_policy is 'What referrals pay, and when, in one row.';

create or replace function earnest_private.current_policy()
returns earnest_private.referral_policy
language plpgsql stable
as $$
declare
    v_policy referral_policy;
begin
    select * into v_policy from referral_policy p where p.only_row;
    return v_policy;
end;
$$;
