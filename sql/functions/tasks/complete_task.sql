-- The one way a task pays. The caller has locked the user and found them entitled. Null if the budget has no room.
create or replace function earnest_private.complete_task(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_period date,
    p_claim_key_digest uuid
)
returns earnest.claim
language plpgsql
as $$
declare
    v_wallet wallet;
    v_posting earnest.posting;
    v_window_ends_at timestamptz := day_starts_at(p_user, period_after(p_task.repeats, p_period));
begin
    if p_task.budget is not null and not take_from_budget(p_task.id) then
        return null;
    end if;

    v_wallet := open_wallet(p_user, p_task.currency);
    v_posting := post(
        'task_reward', 'task_reward', concat_ws(' ', p_task.id, p_user.id, to_jsonb(p_period)),
        system_wallet(v_wallet, 'funding'), v_wallet, p_task.amount, p_task.name
    );

    with attempt as (
        insert into task_attempts (user_id, task_id, state, started_at)
        values (p_user.id, p_task.id, 'completed', v_posting.created_at)
        returning id
    )
    insert into task_completions (
        attempt_id, user_id, task_id, period, completed_at, window_ends_at, transaction_public_id, claim_key_digest
    )
    select a.id, p_user.id, p_task.id, p_period, v_posting.created_at, v_window_ends_at,
        v_posting.id, p_claim_key_digest
    from attempt a;

    if p_user.telegram_id is not null or may_have_subscribers() then
        perform announce_completion(p_task, p_user, p_period, v_posting);
    end if;
    return describe_claim(p_task, v_posting, v_window_ends_at);
end;
$$;

create or replace function earnest_private.announce_completion(
    p_task earnest_private.tasks,
    p_user earnest_private.users,
    p_period date,
    p_posting earnest.posting
)
returns void
language plpgsql
as $$
declare
    v_facts jsonb := jsonb_build_object(
        'user_ref', p_user.user_ref, 'task', p_task.name, 'period', nullif(p_period, '-infinity'),
        'transaction_id', p_posting.id, 'currency', p_posting.currency, 'amount', p_posting.amount::text,
        'balance', p_posting.balance::text
    );
begin
    perform emit_event('task.completed', p_posting.id::text, p_user.id, v_facts);
    perform notify(p_user.id, p_posting.id::text, jsonb_build_object('template', 'task_paid', 'values', v_facts),
        '24 hours');
end;
$$;

create or replace function earnest_private.describe_claim(
    p_task earnest_private.tasks,
    p_posting earnest.posting,
    p_window_ends_at timestamptz
)
returns earnest.claim
language sql immutable
as $$
    select row(
        p_posting.id, p_posting.to_user, p_task.name, p_posting.currency, p_posting.amount, p_posting.balance,
        p_posting.created_at, nullif(p_window_ends_at, 'infinity'), p_posting.replayed
    )::earnest.claim;
$$;
