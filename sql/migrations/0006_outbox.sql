-- depends: 0005_tasks

create table settings (
    only_row boolean primary key default true check (only_row),
    hold_effects boolean not null default false,
    default_language text not null default 'en',
    quiet_from time not null default '00:00',
    quiet_until time not null default '00:00',
    telegram_per_second integer not null default 30,
    user_writes_per_minute integer not null default 30,
    lines_per_day integer not null default 1000
);
insert into settings default values;

create type outbox_status as enum ('pending', 'delivered', 'dropped', 'dead', 'unknown');

-- A claim changes no indexed column and finds room on its page, so it is a HOT update.
create table outbox_messages (
    id bigint generated always as identity primary key,
    user_id bigint,
    other_user_id bigint,
    subject_id bigint,
    created_at timestamptz not null,
    available_at timestamptz not null,
    expires_at timestamptz,
    attempted_at timestamptz,
    locked_until timestamptz,
    finished_at timestamptz,
    public_id uuid not null,
    attempt_token uuid,
    status outbox_status not null default 'pending',
    attempts integer not null default 0,
    failures integer not null default 0,
    lane text collate "C" not null,
    drop_reason text,
    payload jsonb not null
) with (fillfactor = 45, autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000);
comment on column outbox_messages.public_id is 'The salted hash of what caused the message. A webhook''s id.';
comment on column outbox_messages.lane is
    'A queue of its own, so that no receiver or urgent message waits behind another.';
comment on column outbox_messages.subject_id is 'The broadcast, or the reminder''s delivery, that the message is for.';
comment on column outbox_messages.attempt_token is 'Set while the row is claimed, which leaves its status pending.';
comment on column outbox_messages.failures is 'Since it was queued, or last retried by hand.';

create unique index uq_outbox_messages_deduplication on outbox_messages (public_id);
create index idx_outbox_messages_queue on outbox_messages (status, lane, available_at, id) where status = 'pending';
-- For list_dead_messages().
create index idx_outbox_messages_dead on outbox_messages (id) where status in ('dead', 'unknown');
-- For send_message()'s limit on what waits for one user.
create index idx_outbox_messages_waiting on outbox_messages (user_id, created_at)
where lane = 'telegram:messages' and finished_at is null;
-- For erasure.
create index idx_outbox_messages_user on outbox_messages (user_id) where user_id is not null;
create index idx_outbox_messages_other_user on outbox_messages (other_user_id) where other_user_id is not null;

create type attempt_outcome as enum ('delivered', 'failed', 'rejected', 'unwanted', 'unknown');

create table message_attempts (
    message_id bigint not null,
    started_at timestamptz not null,
    finished_at timestamptz not null,
    number integer not null,
    outcome attempt_outcome not null,
    status_code smallint,
    constraint uq_message_attempts_number primary key (message_id, number)
);
comment on column message_attempts.outcome is
    'failed: may be tried again. rejected: never will succeed. unwanted: the user has turned the sender away.';

create table outbox_failures (
    message_id bigint not null,
    attempt_number integer not null,
    error text not null,
    constraint uq_outbox_failures_attempt primary key (message_id, attempt_number)
);

create type attempt_result as (
    message_id bigint,
    outcome attempt_outcome,
    status_code integer,
    error text
);

create table webhook_endpoints (
    id integer generated always as identity primary key,
    name text collate "C" not null constraint uq_webhook_endpoints_name unique,
    url text not null,
    event_types text[],
    secret_encrypted bytea not null,
    old_secret_encrypted bytea,
    old_secret_until timestamptz,
    disabled_reason text,
    created_at timestamptz not null
);
comment on column webhook_endpoints.event_types is 'Null for all, those of later versions included.';

-- For posting_feed(): a posting has one credit, whose id is its place in the order that the watermark makes safe.
create index idx_ledger_entries_feed on ledger_entries (id) where amount > 0;

create type earnest.feed_posting as (
    cursor text,
    id uuid,
    kind text,
    from_user text,
    to_user text,
    currency text,
    amount numeric,
    original_id uuid,
    reason text,
    reference text,
    posted_at timestamptz
);
