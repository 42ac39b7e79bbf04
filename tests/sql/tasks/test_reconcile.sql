begin;
select * from no_plan();
select earnest.create_currency('PTS', 0), earnest.upsert_user('ada'), earnest.upsert_user('bob');
select earnest.create_task('free', 'PTS', 5), earnest.create_task('capped', 'PTS', 5, budget => 12);
select tests.claim('ada', 'free');
select tests.claim('bob', 'capped');
select earnest.grant_reward('ada', 'PTS', 5, 'k');
select is_empty('select * from earnest.reconcile()', 'healthy tasks have no problems');

create function pg_temp.problems_after(damage text) returns text[] language plpgsql as $$
declare
    v_problems text[];
begin
    execute damage;
    v_problems := array(select distinct r.problem from earnest.reconcile() r order by 1);
    raise sqlstate 'UNDO0';
exception when sqlstate 'UNDO0' then
    return v_problems;
end;
$$;

select set_config('search_path', 'earnest_private, ' || current_setting('search_path'), true);
-- Past the triggers, as a faulty restore would go.
set local session_replication_role = replica;

select is(pg_temp.problems_after(damage), problems::text[], what || ' is caught')
from (values
    ('a completion without its attempt', 'delete from task_attempts', '{wrong_completion}'),
    ('a completion without its task', $$ delete from tasks where name = 'free' $$, '{wrong_completion}'),
    ('an attempt at another task', 'update task_attempts set task_id = -1', '{wrong_completion}'),
    ('a reward paid to another user',
        'update task_attempts set user_id = -user_id; update task_completions set user_id = -user_id',
        '{missing_reward}'),
    ('a completion that points at a plain grant',
        $$ update task_completions
           set transaction_public_id = (select id from earnest.transactions where kind = 'grant')
           where task_id = (select id from tasks where name = 'free') $$, '{missing_reward, unearned_reward}'),
    ('a reward without its completion',
        $$ delete from task_completions where task_id = (select id from tasks where name = 'free') $$,
        '{unearned_reward}'),
    ('a miscounted completion', 'update task_completions set tally = 2', '{wrong_tally}'),
    ('a budget that grew back', 'update pool_shards set remaining = remaining + 1', '{wrong_pool}'),
    ('a budget that leaked', 'update pool_shards set remaining = 0', '{wrong_pool}'),
    ('a budget that is gone', 'delete from pool_shards', '{wrong_pool}'),
    ('a budget that no claim draws on', 'update tasks set budget_id = null', '{wrong_pool}'),
    ('a budget that is smaller than its pool', $$ update tasks set budget = 6 where name = 'capped' $$, '{wrong_pool}'),
    ('an overspent budget',
        $$ update tasks set budget = 2 where name = 'capped';
           update pools set size = 2;
           update pool_shards set remaining = case shard when 1 then -3 else 0 end $$,
        '{wrong_pool}')
) c (what, damage, problems);

select * from finish();
rollback;
