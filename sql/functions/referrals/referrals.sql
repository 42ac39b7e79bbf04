create or replace view earnest.referrals as
select
    r.public_id as id,
    referrer.user_ref as referrer,
    referee.user_ref as referee,
    r.status::text,
    (select h.reason from earnest_private.referral_status_history h where h.referral_id = r.id and h.status = r.status)
        as reason,
    r.created_at,
    (select a.created_at from earnest_private.referral_activations a where a.referral_id = r.id) as qualified_at,
    -- A status is reached once, and in this order.
    case r.status when 'pending' then 1 when 'held' then 2 when 'active' then 3 else 4 end as version
from earnest_private.referrals r
left join earnest_private.users referrer on referrer.id = r.referrer_id
left join earnest_private.users referee on referee.id = r.referee_id;

comment on view earnest.referrals is
    'Every referral: "pending" until it meets its condition at qualified_at, then "active" or "held" for review, or '
    '"rejected". The reason is for its present status.';

create or replace view earnest.referral_history as
select h.public_id as id, r.public_id as referral_id, h.status::text, h.reason, h.actor, h.created_at
from earnest_private.referral_status_history h
join earnest_private.referrals r on r.id = h.referral_id;

comment on view earnest.referral_history is 'Each status that a referral has had, and who gave it that.';

create or replace view earnest.referral_rewards as
select
    r.public_id as referral_id,
    (select u.user_ref from earnest_private.users u
        where u.id = case when w.level = 0 then r.referee_id else r.referrer_id end) as user_ref,
    case when w.cause_id = r.public_id then 'referral_bonus' else 'commission' end as kind,
    w.level::integer,
    w.currency,
    w.amount,
    w.status::text,
    w.transaction_public_id as transaction_id,
    nullif(w.cause_id, r.public_id) as earning_id,
    w.created_at
from earnest_private.referral_rewards w
join earnest_private.referrals r on r.id = w.referral_id;

comment on view earnest.referral_rewards is
    'Every bonus and commission: "paid", "taken_back", or "unpaid" because it rounded to zero, the budget had no room, '
    'or the user was suspended, erased or the earner themselves. Level 0 is the referee''s own bonus.';

create or replace function earnest_private.describe_referral(p_public_id uuid)
returns earnest.referrals
language plpgsql stable
as $$
begin
    return (select r from earnest.referrals r where r.id = p_public_id);
end;
$$;

create or replace function earnest_private.find_referral(p_public_id uuid)
returns earnest_private.referrals
language plpgsql stable
as $$
declare
    v_referral referrals;
begin
    select * into v_referral from referrals r where r.public_id = p_public_id;
    if not found then
        perform refuse_unknown('unknown_referral', 'id', p_public_id::text);
    end if;
    return v_referral;
end;
$$;

-- The caller holds the referee. A review that gives no version is not checked.
create or replace function earnest_private.require_referral_version(p_public_id uuid, p_seen integer)
returns text
language sql strict
as $$
    select require_version('referral', r.id, r.status, r.version, p_seen) from describe_referral(p_public_id) r;
$$;

-- Null for a user whom nobody referred.
create or replace function earnest_private.referral_of(p_user_id bigint)
returns earnest_private.referrals
language plpgsql stable strict
as $$
declare
    v_referral referrals;
begin
    select * into v_referral from referrals r where r.referee_id = p_user_id;
    return v_referral;
end;
$$;

-- The referrer behind the user's rewards, and theirs, up to so many.
create or replace function earnest_private.referrers_of(p_user_id bigint, p_levels integer)
returns bigint[]
language plpgsql stable
as $$
declare
    v_ids bigint[] := array[]::bigint[];
    v_id bigint;
begin
    while cardinality(v_ids) < p_levels loop
        v_id := (case when v_id is null then referral_behind(p_user_id) else referral_of(v_id) end).referrer_id;
        exit when v_id is null;
        v_ids := v_ids || v_id;
    end loop;
    return v_ids;
end;
$$;

-- Everyone whose money a clawback from this user may reach.
create or replace function earnest_private.lock_with_referrers(p_user_id bigint)
returns void
language sql
as $$
    select lock_with_successors(past_of(p_user_id) || referrers_of(p_user_id, 3));
$$;

-- The caller holds the referee and the referrer.
create or replace function earnest_private.move_referral(
    p_referral earnest_private.referrals,
    p_status earnest_private.referral_status,
    p_reason text
)
returns void
language plpgsql
as $$
begin
    update referrals r set status = p_status where r.id = p_referral.id;
    perform note_referral_status(p_referral, p_status, p_reason);
    if 'active' in (p_referral.status, p_status) then
        perform tally_referral(p_referral.referrer_id, 0, case p_status when 'active' then 1 else -1 end);
    end if;
    if p_referral.status = 'held' then
        update follow_ups f set available_at = clock()
        where f.user_id = any (past_of(p_referral.referee_id)) and f.available_at = 'infinity';
    end if;
    if may_have_subscribers() then
        perform announce_referral(p_referral, case p_status when 'active' then 'activated' else p_status::text end);
    end if;
end;
$$;

create or replace function earnest_private.note_referral_status(
    p_referral earnest_private.referrals,
    p_status earnest_private.referral_status,
    p_reason text
)
returns void
language plpgsql
as $$
begin
    insert into referral_status_history (public_id, referral_id, status, reason, actor, created_at)
    values (
        digest('referral status', p_referral.id || ' ' || p_status), p_referral.id, p_status, p_reason, actor(), clock()
    );
end;
$$;

create or replace function earnest_private.announce_referral(p_referral earnest_private.referrals, p_change text)
returns void
language plpgsql
as $$
begin
    -- The event names the referrer, so their erasure must not pass by before it is there to delete.
    perform from users u where u.id = p_referral.referrer_id for key share;
    perform emit_event('referral.' || p_change, r.id::text, p_referral.referee_id, jsonb_build_object(
        'id', r.id, 'referrer', r.referrer, 'referee', r.referee, 'status', r.status, 'reason', r.reason
    ), p_referral.referrer_id)
    from describe_referral(p_referral.public_id) r;
end;
$$;

create or replace trigger append_only
before update or delete or truncate on earnest_private.referral_status_history
for each statement execute function earnest_private.refuse_rewrite();
