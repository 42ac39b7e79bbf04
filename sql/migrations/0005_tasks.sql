-- depends: 0004_arrivals

alter type transaction_kind add value 'task_reward';
alter type transaction_kind add value 'streak_bonus';

create table pools (
    id integer generated always as identity primary key,
    size numeric not null
);
comment on table pools is 'What may be used up: a budget of money, or a stock of completions or prizes.';

create table pool_shards (
    pool_id integer not null references pools,
    shard smallint not null,
    remaining numeric not null,
    primary key (pool_id, shard)
) with (fillfactor = 10, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
comment on table pool_shards is 'What is left of a pool, split so that claims rarely wait.';

create table clawbacks (
    transaction_id bigint primary key,
    user_id bigint not null,
    created_at timestamptz not null,
    reason text,
    actor text not null
);
-- For lacks_a_day(), which reads the streak only of a user who has had one.
create index idx_clawbacks_user on clawbacks (user_id);

create table follow_ups (
    id bigint generated always as identity primary key,
    user_id bigint not null,
    available_at timestamptz,
    subject uuid,
    failures integer not null default 0,
    queue text collate "C" not null,
    is_member boolean,
    last_error text
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
comment on table follow_ups is 'What the worker does after a reward or a membership check, so that no caller waits.';
comment on column follow_ups.subject is 'The reward''s transaction, or the attempt that was checked.';
comment on column follow_ups.available_at is 'Null: set aside. Infinity: until the user''s referral is reviewed.';
create index idx_follow_ups_queue on follow_ups (queue, available_at, id);
create index idx_follow_ups_parked on follow_ups (user_id) where available_at = 'infinity';

create table tasks (
    id integer generated always as identity primary key,
    name text collate "C" not null constraint uq_tasks_name unique,
    currency text collate "C" not null references currencies (code),
    amount numeric not null check (amount > 0),
    repeats text not null,
    verified_by text not null,
    description text,
    starts_on date,
    ends_on date,
    cooldown interval,
    max_per_window integer,
    max_per_user integer,
    max_completions integer,
    budget numeric,
    pending_for interval,
    required_ids integer[],
    streak_bonuses jsonb,
    arrival_kind text collate "C",
    measure text,
    min_total numeric,
    late_days integer,
    url text,
    min_time interval,
    secret_digest uuid,
    chat text collate "C",
    must_stay interval,
    budget_id integer references pools,
    stock_id integer references pools,
    unlocks_arrivals boolean not null default false,
    created_at timestamptz not null,
    paused_at timestamptz,
    archived_at timestamptz
);
comment on column tasks.starts_on is 'Null: the day that it was, for each user, when the task was created.';
comment on column tasks.max_per_window is 'Null for no limit.';
comment on column tasks.unlocks_arrivals is 'A task on arrivals requires this one. Spares every other claim a query.';
create index idx_tasks_arrival_kind on tasks (arrival_kind) where arrival_kind is not null;

-- As in the ledger, triggers and reconcile() stand in for foreign keys: every claim would share-lock its task.
create type attempt_state as enum ('active', 'completed', 'failed', 'expired');

create table task_attempts (
    id bigint generated always as identity primary key,
    user_id bigint not null,
    started_at timestamptz not null,
    task_id integer not null,
    state attempt_state not null,
    public_id uuid,
    claim_key_digest uuid,
    account_digest uuid,
    asked_at timestamptz,
    submitted_at timestamptz,
    expires_at timestamptz,
    finished_at timestamptz,
    stay_until timestamptz,
    local_date date,
    wrong_guesses integer,
    last_guess_digest uuid,
    proof text,
    reason text,
    reviewer text
);
comment on column task_attempts.public_id is 'Null, like all that follows it, for an attempt that completed at once.';
comment on column task_attempts.claim_key_digest is 'Of the claim that submitted it for verification.';
comment on column task_attempts.account_digest is 'Of the Telegram account whose membership was checked.';
comment on column task_attempts.asked_at is 'When the user last asked to start it. The bot''s /answer goes by this.';
comment on column task_attempts.local_date is 'The day that it counts for, however long verification takes.';
create unique index uq_task_attempts_active on task_attempts (user_id, task_id) where state = 'active';
create unique index uq_task_attempts_public_id on task_attempts (public_id) where public_id is not null;
create unique index uq_task_attempts_user_claim_key on task_attempts (user_id, claim_key_digest)
    where claim_key_digest is not null;
-- For note_departure().
create index idx_task_attempts_account on task_attempts (account_digest) where account_digest is not null;
-- For expire_attempts(), and for list_proofs(): only a proof waits without end.
create index idx_task_attempts_waiting on task_attempts (expires_at, submitted_at, id) where state = 'active';

-- Each row carries the user's running figures, so that the last one answers for any length of history.
create table task_completions (
    attempt_id bigint constraint uq_task_completions_attempt primary key,
    user_id bigint not null,
    completed_at timestamptz not null,
    window_ends_at timestamptz not null,
    opens_again_at timestamptz,
    pending_until timestamptz,
    task_id integer not null,
    period date not null,
    turn integer not null,
    tally integer not null,
    streak integer,
    longest_streak integer,
    streak_began_on date,
    budget_id integer,
    stock_id integer,
    transaction_public_id uuid,
    claim_key_digest uuid
);
comment on column task_completions.period is 'The first local day of the window; -infinity for one that has no end.';
comment on column task_completions.turn is 'Always 1, unless the task pays several times in a window.';
comment on column task_completions.tally is 'The user''s completions of the task, up to this period and turn.';
comment on column task_completions.transaction_public_id is 'Null if it was imported.';
comment on column task_completions.claim_key_digest is 'Null when no claim completed the task.';
create unique index uq_task_completions_period on task_completions (task_id, user_id, period, turn);
create unique index uq_task_completions_user_claim_key on task_completions (user_id, claim_key_digest)
    where claim_key_digest is not null;

create table task_postbacks (
    task_id integer not null,
    event_digest uuid not null,
    user_id bigint,
    received_at timestamptz not null,
    reversed_at timestamptz,
    transaction_public_id uuid,
    outcome text not null,
    constraint uq_task_postbacks_event primary key (task_id, event_digest)
);

create table streak_freezes (
    id bigint generated always as identity primary key,
    user_id bigint not null,
    task_id integer not null,
    granted_on date not null,
    used_on date,
    number integer not null,
    key_digest uuid not null
);
create unique index uq_streak_freezes_key on streak_freezes (user_id, key_digest, number);
create unique index uq_streak_freezes_day on streak_freezes (user_id, task_id, used_on);

create table streak_milestones (
    user_id bigint not null,
    task_id integer not null,
    days integer not null,
    reached_on date not null,
    budget_id integer,
    transaction_public_id uuid,
    constraint uq_streak_milestones_day primary key (user_id, task_id, days, reached_on)
);
comment on column streak_milestones.transaction_public_id is 'Null if it paid no money.';

create type task_standing as (
    state text,
    period date,
    opens_at timestamptz,
    completed_at timestamptz,
    completions integer,
    turns integer,
    is_late boolean,
    previous task_completions
);
comment on type task_standing is 'Where a user stands in a task on one day. The counts include their former selves.';

create type earnest.claim as (
    id uuid,
    user_ref text,
    task text,
    currency text,
    amount numeric,
    balance numeric,
    state text,
    completed_at timestamptz,
    pending_until timestamptz,
    opens_again_at timestamptz,
    streak integer,
    attempt_id uuid,
    error text,
    replayed boolean
);

create type earnest.progress as (
    task text,
    state text,
    verified_by text,
    description text,
    currency text,
    amount numeric,
    repeats text,
    first_day date,
    last_day date,
    arrival_kind text,
    total numeric,
    min_total numeric,
    completions integer,
    streak integer,
    waits_for text[],
    attempt_id uuid,
    completed_at timestamptz,
    opens_at timestamptz
);

create type earnest.streak as (
    task text,
    current_days integer,
    longest_days integer,
    last_day date,
    freezes integer,
    next_milestone integer
);

create type earnest.postback as (
    outcome text,
    id uuid,
    replayed boolean
);
