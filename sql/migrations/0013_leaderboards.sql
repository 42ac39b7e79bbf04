-- depends: 0012_analytics

alter type transaction_kind add value 'leaderboard_prize';

alter table referral_activations add column counts_at timestamptz;
comment on column referral_activations.counts_at is 'When the condition came to hold, if the worker saw it only later.';

create table leaderboards (
    id integer generated always as identity primary key,
    name text collate "C" not null constraint uq_leaderboards_name unique,
    metric text not null,
    period text not null,
    currency text collate "C" references currencies (code),
    arrival_kind text collate "C",
    task_id integer references tasks,
    prizes numeric[],
    prize_currency text collate "C" references currencies (code),
    refresh_every interval not null,
    settles_after interval not null,
    hidden boolean not null,
    created_at timestamptz not null,
    archived_at timestamptz
);

create table leaderboard_schedules (
    board_id integer primary key references leaderboards,
    builds_at timestamptz not null,
    built_in_zone text,
    unsettled_period date not null,
    settled_until timestamptz,
    last_zone text,
    noted_at timestamptz,
    noted_xid xid8,
    last_error text
) with (fillfactor = 10);
comment on table leaderboard_schedules is 'Whoever builds or settles a board holds this row.';
comment on column leaderboard_schedules.settled_until is 'When the last settled period ended. Null if none has.';
comment on column leaderboard_schedules.last_zone is 'The zone of the users whose day ended last, as of noted_at.';
comment on column leaderboard_schedules.noted_xid is 'What was posted before noted_at has an older transaction id.';

create table leaderboard_snapshots (
    id bigint generated always as identity primary key,
    built_at timestamptz not null,
    board_id integer not null references leaderboards,
    period_start date not null,
    generation integer not null,
    players integer not null,
    is_final boolean not null,
    constraint uq_leaderboard_snapshots_generation unique (board_id, period_start, generation)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
comment on column leaderboard_snapshots.period_start is '-infinity for all time.';
create unique index uq_leaderboard_snapshots_final on leaderboard_snapshots (board_id, period_start) where is_final;

-- A generation is written and deleted whole, again and again. In arrays, a million ranks are 24,000 rows, none of
-- them large enough to be compressed.
create table leaderboard_entries (
    snapshot_id bigint not null,
    first_rank integer not null,
    user_ids bigint[] not null,
    scores numeric[] not null,
    primary key (snapshot_id, first_rank)
) with (autovacuum_vacuum_scale_factor = 0.05);
comment on table leaderboard_entries is 'Up to 64 ranks in a row, in order.';

create table leaderboard_ranks (
    snapshot_id bigint not null,
    bucket bigint not null,
    user_ids bigint[] not null,
    ranks integer[] not null,
    primary key (snapshot_id, bucket)
) with (autovacuum_vacuum_scale_factor = 0.05);
comment on table leaderboard_ranks is 'The ranks of the users whose id, divided by 128, is the bucket.';

create table leaderboard_prizes (
    user_id bigint not null,
    board_id integer not null references leaderboards,
    period_start date not null,
    rank integer not null,
    transaction_public_id uuid not null constraint uq_leaderboard_prizes_ledger_tx unique,
    score numeric not null,
    constraint uq_leaderboard_prizes_rank primary key (board_id, period_start, rank)
);

create type leaderboard_score as (
    user_id bigint,
    score numeric,
    reached_at timestamptz,
    tiebreak bigint
);

create type earnest.ranking as (
    rank integer,
    user_ref text,
    display_name text,
    score numeric,
    prize numeric,
    is_you boolean
);
