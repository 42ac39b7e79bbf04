-- depends: 0004_arrivals

alter type transaction_kind add value 'task_reward';

create table tasks (
    id integer generated always as identity primary key,
    name text collate "C" not null constraint uq_tasks_name unique,
    currency text collate "C" not null references currencies (code),
    amount positive_amount not null,
    repeats text not null check (repeats in ('once', 'daily', 'weekly', 'monthly')),
    budget positive_amount,
    arrival_kind text collate "C",
    min_total numeric check (min_total > 0),
    late_days integer check (late_days >= 1),
    starts_on date,
    created_at timestamptz not null,
    check (num_nulls(arrival_kind, min_total, late_days) in (0, 3))
);
comment on column tasks.starts_on is 'Null: the day that it was, for each user, when the task was created.';
create index idx_tasks_arrival_kind on tasks (arrival_kind) where arrival_kind is not null;

create table task_budget_shards (
    task_id integer not null references tasks,
    shard smallint not null,
    rewards_left numeric not null,
    primary key (task_id, shard)
) with (fillfactor = 10, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
comment on table task_budget_shards is
    'A budget, split so that claims rarely wait. It counts whole rewards, so no shard is left with an unusable rest.';

-- As in the ledger, triggers and reconcile() stand in for foreign keys: every claim would share-lock its task.
create type attempt_state as enum ('active', 'completed');

create table task_attempts (
    id bigint generated always as identity primary key,
    user_id bigint not null,
    started_at timestamptz not null,
    task_id integer not null,
    state attempt_state not null
);
create unique index uq_task_attempts_active on task_attempts (task_id, user_id) where state = 'active';

create table task_completions (
    attempt_id bigint constraint uq_task_completions_attempt primary key,
    user_id bigint not null,
    completed_at timestamptz not null,
    window_ends_at timestamptz not null,
    task_id integer not null,
    period date not null,
    transaction_public_id uuid not null,
    claim_key_digest uuid
);
comment on column task_completions.period is 'The first local day of the window; -infinity for a one-time task.';
comment on column task_completions.claim_key_digest is 'Null when arrivals completed the task.';
create unique index uq_task_completions_period on task_completions (task_id, user_id, period);
create unique index uq_task_completions_user_claim_key on task_completions (user_id, claim_key_digest)
    where claim_key_digest is not null;

create type earnest.claim as (
    id uuid,
    user_ref text,
    task text,
    currency text,
    amount numeric,
    balance numeric,
    completed_at timestamptz,
    opens_again_at timestamptz,
    replayed boolean
);

create type earnest.progress as (
    task text,
    state text,
    currency text,
    amount numeric,
    repeats text,
    first_day date,
    last_day date,
    arrival_kind text,
    total numeric,
    min_total numeric,
    completed_at timestamptz,
    opens_at timestamptz
);
