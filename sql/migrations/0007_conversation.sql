-- depends: 0006_outbox

-- Apart from users, whose row every posting rewrites.
create table profiles (
    user_id bigint primary key references users,
    display_name text,
    language text collate "C",
    muted boolean not null default false,
    quiet_from time,
    quiet_until time,
    last_seen_at timestamptz,
    writes_minute timestamptz,
    writes integer not null default 0,
    check ((quiet_from is null) = (quiet_until is null))
) with (fillfactor = 80);
comment on column profiles.quiet_from is 'Null: the installation''s quiet hours apply.';
comment on column profiles.last_seen_at is 'When the user last used the bot or /v1/me, to within an hour.';

create table user_tokens (
    token_digest bytea primary key,
    user_id bigint not null references users,
    expires_at timestamptz not null
);
create index idx_user_tokens_user on user_tokens (user_id);
create index idx_user_tokens_expiry on user_tokens (expires_at);

create table telegram_bots (
    bot_id bigint primary key,
    next_send_at timestamptz not null default '-infinity',
    faults integer not null default 0,
    faulted_at timestamptz,
    resting_until timestamptz,
    poller uuid,
    poller_until timestamptz
) with (fillfactor = 10);
comment on column telegram_bots.next_send_at is 'The pace that all workers share, and the end of a retry_after.';
comment on column telegram_bots.faults is 'Calls since the last delivery that point to an outage.';
comment on column telegram_bots.resting_until is 'Apart from next_send_at, since a delivery ends no retry_after.';

create table telegram_chats (
    user_id bigint primary key,
    next_send_at timestamptz not null default '-infinity',
    has_started boolean not null default false,
    unreachable_reason text,
    heard_at bigint not null default 0,
    heard_update_id bigint not null default 0
) with (fillfactor = 80);
comment on column telegram_chats.heard_at is
    'Telegram''s date on the last update that told whether the user can be reached.';

create type update_status as enum ('pending', 'processed', 'set_aside');

create table telegram_updates (
    id bigint generated always as identity primary key,
    bot_id bigint not null,
    update_id bigint not null,
    sender_id bigint,
    received_at timestamptz not null,
    available_at timestamptz,
    processing_status update_status not null default 'pending',
    failures integer not null default 0,
    last_error text,
    body jsonb
) with (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000);
comment on column telegram_updates.body is
    'Cleared with sender_id once processed. The row stays to catch a redelivery.';
create unique index uq_telegram_updates_update_id on telegram_updates (bot_id, update_id);
create index idx_telegram_updates_processing on telegram_updates (processing_status, received_at, id);
-- For each sender's order, and for erasure.
create index idx_telegram_updates_sender on telegram_updates (sender_id, id) where sender_id is not null;

create table bot_template_versions (
    template text collate "C" not null,
    language text collate "C" not null,
    version integer not null,
    body text,
    actor text not null,
    created_at timestamptz not null,
    constraint uq_bot_template_versions_version primary key (template, language, version)
);
comment on table bot_template_versions is 'The highest version is in use. One with no body defers to the fallback.';

create table reminders (
    id integer generated always as identity primary key,
    name text collate "C" not null,
    at_time time not null,
    grace interval not null,
    unless_task_id integer references tasks,
    inactive_for_days integer,
    enrolled_user_id bigint default 0,
    created_at timestamptz not null,
    stopped_at timestamptz
);
comment on column reminders.enrolled_user_id is 'How far the pass that schedules each user has come. Null when done.';
create unique index uq_reminders_name on reminders (name) where stopped_at is null;

create type delivery_status as enum ('waiting', 'pending', 'delivered', 'dropped', 'dead', 'unknown');
comment on type delivery_status is
    'Waiting until the delivery is in the outbox, and from then on its message''s status.';

create table reminder_deliveries (
    id bigint generated always as identity primary key,
    user_id bigint not null,
    scheduled_for timestamptz not null,
    reminder_id integer not null,
    local_date date not null,
    status delivery_status not null default 'waiting',
    last_error text
) with (autovacuum_vacuum_scale_factor = 0.01);
create unique index uq_reminder_deliveries_key on reminder_deliveries (reminder_id, user_id, local_date);
create index idx_reminder_deliveries_queue on reminder_deliveries (status, scheduled_for, id);

create table broadcasts (
    id integer generated always as identity primary key,
    name text collate "C" not null constraint uq_broadcasts_name unique,
    state text not null check (state in ('draft', 'scheduled', 'sending', 'paused', 'cancelled', 'finished')),
    languages text[],
    active_within_days integer,
    inactive_for_days integer,
    currency text collate "C" references currencies (code),
    min_balance numeric,
    max_balance numeric,
    send_at timestamptz,
    last_user_id bigint,
    listed_user_id bigint not null default 0,
    queued_user_id bigint not null default 0,
    recipients bigint not null default 0,
    delivered bigint not null default 0,
    dropped bigint not null default 0,
    dead bigint not null default 0,
    unknown bigint not null default 0,
    created_at timestamptz not null,
    finished_at timestamptz
) with (fillfactor = 10);
comment on column broadcasts.last_user_id is 'The newest user when sending began. Later ones are not recipients.';
comment on column broadcasts.listed_user_id is 'Recipients up to this user have their row in broadcast_deliveries.';
comment on column broadcasts.queued_user_id is 'Recipients up to this user have their message in the outbox.';
create index idx_broadcasts_unfinished on broadcasts (id) where finished_at is null and state <> 'draft';

create table broadcast_tallies (
    id bigint generated always as identity,
    broadcast_id integer not null,
    delivered integer not null,
    dropped integer not null,
    dead integer not null,
    unknown integer not null,
    primary key (broadcast_id, id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
comment on table broadcast_tallies is
    'Changes that the step has yet to add to a broadcast''s totals, so that the sender never waits for its row.';

create table broadcast_deliveries (
    user_id bigint not null,
    broadcast_id integer not null,
    status delivery_status not null default 'waiting',
    constraint uq_broadcast_deliveries_recipient primary key (broadcast_id, user_id)
);

create table line_writer (
    only_row boolean primary key default true check (only_row),
    seen_at timestamptz,
    day date,
    requests integer not null default 0
) with (fillfactor = 10);
comment on table line_writer is 'When a worker with a provider last showed itself, and its requests on that UTC day.';
insert into line_writer default values;

create type earnest.queued_message as (
    id uuid,
    status text,
    replayed boolean
);
