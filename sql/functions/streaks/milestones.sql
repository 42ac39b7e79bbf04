-- [{days, amount, freezes}], by days.
create or replace function earnest_private.checked_bonuses(p_bonuses jsonb, p_currency earnest_private.currencies)
returns jsonb
language plpgsql
as $$
declare
    v_bonuses jsonb;
begin
    if p_bonuses is null then
        return null;
    end if;
    perform require_short_list('streak_bonuses', p_bonuses);
    select jsonb_agg(jsonb_strip_nulls(jsonb_build_object(
        'days', b.days, 'freezes', b.freezes,
        'amount', case when b.amount is not null or b.freezes is null
            then checked_money('a bonus''s amount', b.amount, p_currency)::text end
    )) order by b.days)
    into v_bonuses
    from (
        select coalesce(whole_field(i, 'days', 1, 100000), fail('missing_argument', 'days')::integer) as days,
            number_field(i, 'amount') as amount, whole_field(i, 'freezes', 1, 30) as freezes
        from jsonb_array_elements(p_bonuses) e, checked_item(e, '{days, amount, freezes}') i
    ) b;

    if jsonb_array_length(v_bonuses) > (select count(distinct b -> 'days') from jsonb_array_elements(v_bonuses) b) then
        perform fail('conflicting_arguments', 'two streak_bonuses have the same days');
    end if;
    return v_bonuses;
end;
$$;

create or replace function earnest_private.bonuses_of(p_task earnest_private.tasks)
returns table (days integer, amount numeric, freezes integer)
language sql stable
as $$
    select * from jsonb_to_recordset(p_task.streak_bonuses) b (days integer, amount numeric, freezes integer);
$$;

create or replace function earnest_private.has_bonus(p_task earnest_private.tasks, p_days integer)
returns boolean
language sql stable
as $$
    select p_task.streak_bonuses @> jsonb_build_array(jsonb_build_object('days', p_days));
$$;

-- Pays what streaks have reached from that day on. Each streak has a milestone once: a late day may move the day on
-- which it was reached, or join two streaks that both have had it.
create or replace function earnest_private.pay_milestones(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_from date
)
returns void
language plpgsql
as $$
declare
    v_due record;
    v_key text;
    v_posting earnest.posting;
begin
    for v_due in
        select b.*, c.period
        from (
            select c.*, max(c.period) over (partition by c.streak_began_on) as streak_ends_on
            from task_completions c
            where c.task_id = p_task.id and c.user_id = p_user.id and c.period >= p_from and c.turn = 1
        ) c
        join bonuses_of(p_task) b on b.days = c.streak
        where c.transaction_public_id is not null and not exists (
            select from streak_milestones m
            where m.user_id = p_user.id and m.task_id = p_task.id and m.days = b.days
                and m.reached_on between c.streak_began_on and c.streak_ends_on
        )
        order by c.period
    loop
        continue when lacks_a_day(p_task.id, p_user.id, v_due.days, v_due.period);
        v_key := concat_ws(' ', p_task.id, p_user.id, v_due.days, to_jsonb(v_due.period));
        v_posting := case when v_due.amount is not null then pay_reward(
            'streak_bonus', v_key, p_user, p_task.currency, v_due.amount, p_task.name, p_task.pending_for,
            p_task.budget_id
        ) end;
        insert into streak_milestones (user_id, task_id, days, reached_on, budget_id, transaction_public_id)
        values (p_user.id, p_task.id, v_due.days, v_due.period, p_task.budget_id, v_posting.id);
        perform add_freezes(p_task, p_user, v_due.freezes, digest('milestone', v_key), v_due.period);
        perform announce('streak.milestone', v_key, p_user.id, reward_facts(v_posting) || jsonb_build_object(
            'user_ref', p_user.user_ref, 'task', p_task.name, 'days', v_due.days, 'freezes', v_due.freezes
        ), case when v_posting.id is null then 'streak_reached' else 'streak_paid' end);
    end loop;
end;
$$;

-- Whether one of the days that a milestone counts has had all its rewards taken back.
create or replace function earnest_private.lacks_a_day(
    p_task_id integer,
    p_user_id bigint,
    p_days integer,
    p_reached_on date
)
returns boolean
language plpgsql stable
as $$
begin
    return exists (select from clawbacks b where b.user_id = p_user_id) and true in (
        select bool_and(is_taken_back(c.transaction_public_id)) from task_completions c
        where c.task_id = p_task_id and c.user_id = p_user_id and c.period <= p_reached_on
            and c.period >= (
                select r.streak_began_on from last_completion(p_task_id, p_user_id, p_reached_on) r
            )
        group by c.period
        order by c.period desc
        limit p_days
    );
end;
$$;

-- The caller holds the user and their referrers.
create or replace function earnest_private.take_back_milestones(p_task_id integer, p_user_id bigint)
returns void
language sql
as $$
    select take_back(m.transaction_public_id, 'a day of its streak was taken back')
    from streak_milestones m
    where m.user_id = p_user_id and m.task_id = p_task_id and m.transaction_public_id is not null
        and lacks_a_day(p_task_id, p_user_id, m.days, m.reached_on);
$$;
