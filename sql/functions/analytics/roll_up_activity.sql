-- Users, referrals and attempts change after their day, so they are counted anew and not added up. Attempts, of which
-- there are many, are counted for the last days at each run, and for all days once a day.
create or replace function earnest_private.roll_up_activity(p_all_days boolean default false)
returns integer
language plpgsql
set enable_seqscan = on set enable_hashjoin = on set enable_bitmapscan = on set plan_cache_mode = force_custom_plan
set cpu_tuple_cost = 0.01
as $$
declare
    v_zone text;
    v_first_id bigint;
    v_recent date;
    v_from date;
begin
    select p.recent_attempt_id into v_first_id from analytics_progress p where p.only_row for update;
    v_zone := reporting_zone();
    v_recent := reporting_day(clock()) - 2;
    v_from := case when p_all_days or v_first_id = 0 then '-infinity' else v_recent end;

    perform note_active(v_zone, v_from, v_first_id);
    perform count_active(v_from);
    perform count_joinings(v_zone);
    perform count_attempts(v_zone, v_from, case when p_all_days then 0 else v_first_id end);

    -- A day earlier than is needed, since ids and times are not drawn in quite the same order.
    update analytics_progress p
    set recent_attempt_id = (
        select coalesce(min(a.id) filter (where a.started_at >= r.midnight), max(a.id), v_first_id)
        from task_attempts a, midnight(v_recent - 1, v_zone) r (midnight) where a.id >= v_first_id
    )
    where p.only_row;
    return 0;
end;
$$;

-- A user's own day has one reaction, and may span two reporting days.
create or replace function earnest_private.note_later_arrivals(p_arrivals earnest_private.arrival_queue[])
returns void
language plpgsql
as $$
declare
    v_zone text := reporting_zone();
begin
    insert into later_arrivals (user_id, arrived_at)
    select a.user_id, min(a.arrived_at)
    from unnest(p_arrivals) a
    join arrival_reactions r on (r.user_id, r.kind, r.local_date) = (a.user_id, a.kind, a.arrived_on)
    where a.salient and (a.arrived_at at time zone v_zone)::date <> (r.created_at at time zone v_zone)::date
    group by a.user_id, (a.arrived_at at time zone v_zone)::date;
end;
$$;

-- Those who were active without a posting.
create or replace function earnest_private.note_active(p_zone text, p_from date, p_first_attempt_id bigint)
returns void
language plpgsql
as $$
declare
    v_sampled analytics_user_days[];
begin
    with later as (delete from later_arrivals a where true returning a.user_id, a.arrived_at)
    select array_agg(row(n.user_id, n.date, n.sampled_at)::analytics_user_days) into v_sampled
    from (
        select r.user_id, (r.created_at at time zone p_zone)::date as date, min(r.created_at) as sampled_at
        from (
            select r.user_id, r.created_at from arrival_reactions r where r.created_at >= midnight(p_from, p_zone)
            union all
            select * from later
        ) r
        group by 1, 2
    ) n
    where not exists (
        select from analytics_user_days u where u.date = n.date and u.user_id = n.user_id and u.sampled_at is not null
    );
    perform add_active_days(v_sampled);
    update analytics_user_days u set sampled_at = s.sampled_at
    from unnest(v_sampled) s where u.date = s.date and u.user_id = s.user_id and u.sampled_at is null;

    -- A day before p_from may be new here, if the attempt was imported or no worker ran.
    perform add_active_days(array(
        select row(d.user_id, d.date, null)::analytics_user_days
        from (
            select distinct a.user_id, (a.started_at at time zone p_zone)::date
            from task_attempts a where a.id >= p_first_attempt_id
        ) d (user_id, date)
    ));
end;
$$;

create or replace function earnest_private.count_active(p_from date)
returns void
language plpgsql
as $$
begin
    insert into analytics_days as d (date, active_users)
    select c.date, sum(c.users)
    from (
        select u.date, count(*) as users from analytics_user_days u where u.date >= p_from group by u.date
        union all
        select known.date, 0 from analytics_days known where known.date >= p_from
    ) c
    group by c.date
    on conflict (date) do update set active_users = excluded.active_users where d.active_users <> excluded.active_users;
end;
$$;

create or replace function earnest_private.recount_activity()
returns integer
language sql
as $$
    select roll_up_activity(p_all_days => true);
$$;

create or replace function earnest_private.count_joinings(p_zone text)
returns void
language sql
as $$
    insert into analytics_days as d (date, new_users, referred, qualified, activated, held, rejected)
    select
        date, coalesce(u.joined, 0), coalesce(r.referred, 0), coalesce(r.qualified, 0), coalesce(r.activated, 0),
        coalesce(r.held, 0), coalesce(r.rejected, 0)
    from (
        select (coalesce(u.joined_at, u.created_at) at time zone p_zone)::date as date, count(*) as joined
        from users u group by 1
    ) u
    full join (
        select
            (r.created_at at time zone p_zone)::date as date, count(*) as referred, count(a.referral_id) as qualified,
            count(*) filter (where r.status = 'active') as activated, count(*) filter (where r.status = 'held') as held,
            count(*) filter (where r.status = 'rejected') as rejected
        from referrals r left join referral_activations a on a.referral_id = r.id
        group by 1
    ) r using (date)
    full join (select known.date from analytics_days known) known using (date)
    on conflict (date) do update
    set (new_users, referred, qualified, activated, held, rejected) = (
        excluded.new_users, excluded.referred, excluded.qualified, excluded.activated, excluded.held, excluded.rejected
    )
    where (d.new_users, d.referred, d.qualified, d.activated, d.held, d.rejected) <> (
        excluded.new_users, excluded.referred, excluded.qualified, excluded.activated, excluded.held, excluded.rejected
    );
$$;

create or replace function earnest_private.count_attempts(p_zone text, p_from date, p_first_id bigint)
returns void
language plpgsql
as $$
begin
    delete from analytics_task_days d where d.date >= p_from;
    insert into analytics_task_days
    select
        (a.started_at at time zone p_zone)::date, a.task_id, count(*),
        count(*) filter (where a.submitted_at is not null or a.state = 'completed'),
        count(*) filter (where a.state = 'completed'), count(*) filter (where a.state = 'failed'),
        count(*) filter (where a.state = 'expired')
    from task_attempts a
    where a.id >= p_first_id and (a.started_at at time zone p_zone)::date >= p_from
    group by 1, 2;
end;
$$;
