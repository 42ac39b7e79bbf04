create or replace function earnest.set_referral_policy(
    currency text default null,
    referrer_amount numeric default null,
    referee_amount numeric default null,
    activates_on text default null,
    task text default null,
    min_earned numeric default null,
    commission_percents numeric[] default null,
    commission_for interval default null,
    new_for interval default null,
    pending_for interval default null,
    budget numeric default null,
    max_per_hour integer default null,
    max_per_day integer default null,
    min_time interval default null,
    clear text[] default null
)
returns earnest.referral_policy
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_old referral_policy;
    v_new referral_policy;
    v_paid numeric;
begin
    select * into v_old from referral_policy p where p.only_row for update;
    v_new := edited(
        v_old,
        jsonb_build_object(
            'currency', currency, 'referrer_amount', referrer_amount, 'referee_amount', referee_amount,
            'activates_on', activates_on, 'task', task, 'min_earned', min_earned, 'commission_for', commission_for,
            'commission_percents', commission_percents, 'new_for', new_for, 'pending_for', pending_for,
            'budget', budget, 'max_per_hour', max_per_hour, 'max_per_day', max_per_day, 'min_time', min_time
        ),
        clear,
        '{referrer_amount, referee_amount, task, min_earned, commission_percents, commission_for, pending_for, budget,
            max_per_hour, max_per_day, min_time}'
    );
    if task is not null or 'task' = any (clear) then
        v_new.task_id := case when task is not null then (find_task(task)).id end;
    end if;
    -- The old condition's term goes with it. One that this call gives stays, and is refused if it does not fit.
    if v_new.activates_on <> v_old.activates_on then
        v_new.task_id := case when task is not null then v_new.task_id end;
        v_new.min_earned := min_earned;
    end if;
    v_new := checked_referral_policy(v_new);
    v_new.budget_id := case when v_new.currency = v_old.currency then v_old.budget_id end;
    if v_new.budget is not null and v_new.budget_id is null then
        -- A policy that has never had a currency has paid nothing.
        perform await_payments(0) where v_old.currency is not null;
        select coalesce(sum(w.amount), 0) into v_paid from referral_rewards w
        where w.currency = v_new.currency and w.transaction_public_id is not null;
    end if;
    v_new.budget_id := resize_pool('budget', v_new.budget_id, v_old.budget, v_new.budget, 1, v_paid);

    update referral_policy p
    set (
        currency, referrer_amount, referee_amount, activates_on, task_id, min_earned, commission_percents,
        commission_for, new_for, pending_for, budget, budget_id, max_per_hour, max_per_day, min_time
    ) = (
        v_new.currency, v_new.referrer_amount, v_new.referee_amount, v_new.activates_on, v_new.task_id,
        v_new.min_earned, v_new.commission_percents, v_new.commission_for, v_new.new_for, v_new.pending_for,
        v_new.budget, v_new.budget_id, v_new.max_per_hour, v_new.max_per_day, v_new.min_time
    )
    where p.only_row;
    return earnest.get_referral_policy();
end;
$$;

comment on function earnest.set_referral_policy is
    'Changes what the call gives, and removes what clear names. A referral activates on "joining", a "task" (any, '
    'unless one is named), "earnings" of min_earned, or the "back_end"''s word. commission_percents has one to three '
    'levels. Past max_per_hour or max_per_day for one referrer, or within min_time of joining, it is held for review.';

create or replace function earnest_private.checked_referral_policy(p_policy earnest_private.referral_policy)
returns earnest_private.referral_policy
language plpgsql
as $$
declare
    v_policy referral_policy := p_policy;
    v_currency currencies;
begin
    if num_nonnulls(
        v_policy.currency, v_policy.referrer_amount, v_policy.referee_amount, v_policy.min_earned,
        v_policy.commission_percents, v_policy.budget
    ) > 0 then
        v_currency := find_currency(v_policy.currency);
    end if;
    v_policy.referrer_amount := checked_optional_money('referrer_amount', v_policy.referrer_amount, v_currency);
    v_policy.referee_amount := checked_optional_money('referee_amount', v_policy.referee_amount, v_currency);
    v_policy.min_earned := checked_optional_money('min_earned', v_policy.min_earned, v_currency);
    v_policy.budget := checked_optional_money('budget', v_policy.budget, v_currency);
    v_policy.commission_for := checked_duration('commission_for', v_policy.commission_for);
    v_policy.new_for := checked_duration('new_for', v_policy.new_for);
    v_policy.pending_for := checked_wait('pending_for', v_policy.pending_for);
    v_policy.min_time := checked_wait('min_time', v_policy.min_time);
    v_policy.max_per_hour := checked_count('max_per_hour', v_policy.max_per_hour);
    v_policy.max_per_day := checked_count('max_per_day', v_policy.max_per_day);

    perform checked_choice('activates_on', v_policy.activates_on, 'joining', 'task', 'earnings', 'back_end');
    if v_policy.activates_on = 'earnings' and v_policy.min_earned is null then
        perform fail('missing_argument', 'min_earned');
    elsif v_policy.activates_on <> 'earnings' and v_policy.min_earned is not null
        or v_policy.activates_on <> 'task' and v_policy.task_id is not null then
        perform fail('conflicting_arguments', 'min_earned goes with activates_on "earnings", and task with "task"');
    elsif v_policy.commission_percents is not null and (
        array_ndims(v_policy.commission_percents) = 1 and cardinality(v_policy.commission_percents) <= 3
        and 0 <= all (v_policy.commission_percents) and 100 >= all (v_policy.commission_percents)
        and (select sum(p) from unnest(v_policy.commission_percents) p) <= 100
    ) is not true then
        perform fail('invalid_argument', 'commission_percents', 'one to three numbers from 0 that sum to at most 100',
            v_policy.commission_percents::text);
    end if;
    return v_policy;
end;
$$;
