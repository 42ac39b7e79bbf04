-- Why no money may leave for a user, if there is a reason.
create or replace view earnest_private.user_obstacles as
select u.id as user_id, case
    when u.suspended_at is not null then 'suspension'
    when exists (select from earnest_private.user_wallets w where w.user_id = u.id and w.balance < 0) then 'debt'
end as obstacle
from earnest_private.users u;

create or replace function earnest_private.require_good_standing(p_user_id bigint, p_user_ref text)
returns text
language plpgsql
as $$
declare
    v_obstacle text;
begin
    select o.obstacle into v_obstacle from user_obstacles o where o.user_id = p_user_id;
    return case v_obstacle
        when 'suspension' then fail('user_suspended', p_user_ref)
        when 'debt' then fail('user_in_debt', p_user_ref)
    end;
end;
$$;

-- The day of the daily limit, and what the user has withdrawn in it. It is their local day, but it ends when its first
-- request said it would, whatever zone they move to. A local day that it reaches into is joined to the next, so no
-- change of zone ever makes one short.
create or replace function earnest_private.limit_day(
    p_user earnest_private.users,
    p_policy earnest_private.withdrawal_policies,
    p_now timestamptz,
    out ends_at timestamptz,
    out used numeric
)
language plpgsql stable
as $$
declare
    v_zone text := coalesce(p_user.timezone, 'UTC');
    v_today date := (p_now at time zone v_zone)::date;
    v_starts_at timestamptz := midnight(v_today, v_zone);
begin
    -- With no limit, a user may have any number in a day, and the last alone says when it ends.
    select
        max(w.day_ends_at),
        coalesce(sum(w.amount) filter (
            where w.day_ends_at > p_now and w.currency = p_policy.currency and w.refund_id is null
        ), 0)
    into ends_at, used
    from unnest(p_user.former_ids || p_user.id) u (id)
    cross join lateral (
        select w.day_ends_at, w.amount, w.currency, w.refund_id from withdrawal_requests w
        where w.user_id = u.id and w.day_ends_at > v_starts_at
        order by w.day_ends_at desc
        limit case when p_policy.daily_limit is null then 1 end
    ) w;

    if ends_at is null or ends_at <= p_now then
        ends_at := greatest(
            midnight(v_today + case when ends_at is null then 1 else 2 end, v_zone),
            -- The zone may have changed before the day's first request.
            day_starts_at(p_user, local_day(p_user, p_now) + 1)
        );
    end if;
end;
$$;

create or replace function earnest_private.old_enough_at(
    p_user earnest_private.users,
    p_policy earnest_private.withdrawal_policies
)
returns timestamptz
language sql stable
as $$
    select coalesce(p_user.joined_at, p_user.created_at) + p_policy.min_account_age;
$$;

-- What both a quote and a request check, for a locked user. Returns the end of the limit's day.
create or replace function earnest_private.require_eligible(
    p_user earnest_private.users,
    p_policy earnest_private.withdrawal_policies,
    p_amount numeric,
    p_now timestamptz
)
returns timestamptz
language plpgsql
as $$
declare
    v_day record;
begin
    if p_user.former_ids <> '{}' then
        perform lock_past(p_user);
    end if;
    perform require_good_standing(p_user.id, p_user.user_ref);
    v_day := limit_day(p_user, p_policy, p_now);
    if old_enough_at(p_user, p_policy) > p_now then
        perform fail('account_too_new', p_user.user_ref, rfc3339(old_enough_at(p_user, p_policy)));
    elsif v_day.used + p_amount > p_policy.daily_limit then
        perform fail(
            'daily_limit_reached', p_user.user_ref, greatest(p_policy.daily_limit - v_day.used, 0)::text,
            p_policy.currency, rfc3339(v_day.ends_at)
        );
    end if;
    return v_day.ends_at;
end;
$$;
