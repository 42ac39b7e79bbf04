create or replace view earnest_private.task_problems (problem, subject, detail) as

select 'wrong_completion', 'attempt ' || c.attempt_id, 'its completion lacks its attempt or its task'
from earnest_private.task_completions c
left join earnest_private.task_attempts a on a.id = c.attempt_id
left join earnest_private.tasks k on k.id = c.task_id
where (a.user_id = c.user_id and a.task_id = k.id and a.state = 'completed') is not true

union all
select 'wrong_tally', 'attempt ' || c.attempt_id, format('it is completion %s, and says %s', c.place, c.tally)
from (
    select c.*, row_number() over (partition by c.task_id, c.user_id order by c.period, c.turn) as place
    from earnest_private.task_completions c
) c
where c.tally <> c.place

-- A pool is smaller than its limit by what was paid before there was one.
union all
select 'wrong_pool', 'task ' || k.name, format('its %s is %s, and its pool has a size of %s', l.term, l.most, p.size)
from earnest_private.tasks k
cross join lateral (
    values ('budget', k.budget, k.budget_id), ('max_completions', k.max_completions, k.stock_id)
) l (term, most, pool_id)
left join earnest_private.pools p on p.id = l.pool_id
where l.most is not null and (p.size <= l.most) is not true;
