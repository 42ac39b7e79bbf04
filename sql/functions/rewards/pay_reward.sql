-- The one way that a task, a streak, a referral or a box pays. The caller has locked the user and found them entitled.
-- p_key names the reward among those of its kind. Null if the budget or the stock has no room.
create or replace function earnest_private.pay_reward(
    p_kind earnest_private.transaction_kind,
    p_key text,
    p_user earnest_private.users,
    p_currency text,
    p_amount numeric,
    p_reason text,
    p_pending_for interval,
    p_budget_id integer,
    p_stock_id integer default null
)
returns earnest.posting
language plpgsql
as $$
declare
    v_wallet wallet;
    v_posting earnest.posting;
begin
    if coalesce(p_budget_id, p_stock_id) is not null and not take_from_pools(p_budget_id, p_amount, p_stock_id) then
        return null;
    end if;

    v_wallet := open_wallet(p_user, p_currency);
    v_posting := post(
        p_kind, p_kind::text, p_key, system_wallet(v_wallet, 'funding'), v_wallet, p_amount, p_reason,
        p_pending => p_pending_for is not null
    );
    if p_pending_for is not null then
        perform hold_pending(v_posting, p_key, v_wallet, v_posting.amount, v_posting.created_at + p_pending_for, null);
    end if;

    -- Activation and commissions need the referrer's lock, for which no claim may wait.
    if p_user.is_referred and is_earned(p_kind) then
        insert into follow_ups (queue, user_id, subject, available_at)
        values ('referrals', p_user.id, v_posting.id, v_posting.created_at + coalesce(p_pending_for, '0'));
    end if;
    return v_posting;
end;
$$;

-- A reward for what the user did, and not for whom they know.
create or replace function earnest_private.is_earned(p_kind earnest_private.transaction_kind)
returns boolean
language sql stable
as $$
    select p_kind in ('task_reward', 'streak_bonus', 'box_prize');
$$;

create or replace function earnest_private.is_reward(p_kind earnest_private.transaction_kind)
returns boolean
language sql stable
as $$
    select is_earned(p_kind) or p_kind in ('referral_bonus', 'commission', 'leaderboard_prize');
$$;

-- What every event and notice about a reward says.
create or replace function earnest_private.reward_facts(p_posting earnest.posting)
returns jsonb
language sql stable
as $$
    select jsonb_build_object(
        'user_ref', p_posting.to_user, 'transaction_id', p_posting.id, 'currency', p_posting.currency,
        'amount', p_posting.amount::text, 'balance', p_posting.balance::text, 'pending', p_posting.state = 'pending'
    );
$$;

-- Tells the app by an event, and the user by a template if one is named.
create or replace function earnest_private.announce(
    p_type text,
    p_key text,
    p_user_id bigint,
    p_facts jsonb,
    p_template text default null
)
returns void
language plpgsql
as $$
begin
    if may_have_subscribers() then
        perform emit_event(p_type, p_key, p_user_id, p_facts);
    end if;
    if p_template is not null then
        perform notify(
            p_user_id, p_type || ' ' || p_key, jsonb_build_object('template', p_template, 'values', p_facts), '24 hours'
        );
    end if;
end;
$$;

-- Whether anybody could hear of what this user does. If not, a reward skips putting its facts together.
create or replace function earnest_private.has_audience(p_user earnest_private.users)
returns boolean
language sql
as $$
    select p_user.telegram_id is not null or may_have_subscribers();
$$;
