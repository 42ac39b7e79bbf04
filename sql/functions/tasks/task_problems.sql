create or replace view earnest_private.task_problems (problem, subject, detail) as

select 'wrong_completion', 'attempt ' || c.attempt_id, 'its completion lacks its attempt, its task or its reward'
from earnest_private.task_completions c
left join earnest_private.task_attempts a on a.id = c.attempt_id
left join earnest_private.tasks k on k.id = c.task_id
left join earnest_private.ledger_transactions t on t.public_id = c.transaction_public_id
left join earnest_private.wallet_accounts w on w.id = t.to_account_id
where (a.user_id = c.user_id and a.task_id = k.id and t.kind::text = 'task_reward'
    and w.user_id = c.user_id) is not true

union all
select 'unearned_reward', 'transaction ' || t.public_id, format('%s completions account for it', count(c.attempt_id))
from earnest_private.ledger_transactions t
left join earnest_private.task_completions c on c.transaction_public_id = t.public_id
where t.kind::text = 'task_reward'
group by t.public_id
having count(c.attempt_id) <> 1

union all
select 'wrong_budget', 'task ' || k.name,
    format('of a budget of %s, %s was paid and %s is left', k.budget, paid.amount, v.budget_left)
from earnest_private.tasks k
join earnest.tasks v on v.task = k.name
cross join lateral (
    select coalesce(sum(t.amount), 0) as amount
    from earnest_private.task_completions c
    join earnest_private.ledger_transactions t on t.public_id = c.transaction_public_id
    where c.task_id = k.id
) paid
where k.budget is not null and (paid.amount + v.budget_left = k.budget and paid.amount <= k.budget) is not true;
