-- depends: 0003_ledger

-- No foreign key to users: its trigger would take longer than the insert. record_arrivals() holds the same lock.
create table samples (
    user_id bigint not null,
    slot timestamptz not null,
    occurred_at timestamptz not null,
    arrived_at timestamptz not null,
    retracted_at timestamptz,
    wall_time timestamp,
    local_date date not null,
    arrived_on date not null,
    revisions integer not null default 0,
    value numeric not null,
    kind text collate "C" not null,
    source text collate "C" not null,
    ref text collate "C" not null,
    constraint uq_samples_identity primary key (user_id, slot, ref, kind, source)
);
comment on column samples.slot is 'occurred_at for a sample without a ref, whose time is its identity; else -infinity.';
comment on column samples.ref is 'Empty for none, as is source.';
comment on column samples.arrived_on is 'The user''s local day when the latest revision arrived.';
comment on column samples.wall_time is 'The time as it was sent, if it had no offset and the sample has no ref.';
-- For place_samples(). The "+ 0" keeps that look-up off the other two indexes, where it would read a user's history.
create index idx_samples_wall_time on samples ((user_id + 0), wall_time) where wall_time is not null;
-- For daily_sums().
create index idx_samples_user_kind_day on samples (user_id, kind, local_date);

create table sample_kinds (
    kind text collate "C" primary key,
    combine_sources text not null check (combine_sources in ('sum', 'max'))
);
comment on table sample_kinds is 'A kind needs no row here. Without one, its sources are summed.';

create table arrival_queue (
    id bigint generated always as identity primary key,
    user_id bigint not null,
    occurred_at timestamptz not null,
    arrived_at timestamptz not null,
    available_at timestamptz,
    local_date date not null,
    arrived_on date not null,
    failures integer not null default 0,
    salient boolean not null,
    kind text collate "C" not null,
    ref text,
    last_error text
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
comment on column arrival_queue.salient is 'False for a late or future sample, which may pay but gets no marker.';
comment on column arrival_queue.available_at is 'When the worker takes the row. Null: set aside.';
create index idx_arrival_queue_queue on arrival_queue (available_at, id);
-- For erasure.
create index idx_arrival_queue_user on arrival_queue (user_id);

create table arrival_reactions (
    id uuid primary key default gen_random_uuid(),
    user_id bigint not null references users on delete cascade on update cascade,
    kind text collate "C" not null,
    local_date date not null,
    occurred_at timestamptz not null,
    ref_id text,
    line_encrypted bytea,
    generated_at timestamptz,
    created_at timestamptz not null
);
comment on column arrival_reactions.local_date is 'The user''s day on which the sample arrived, not the one it is of.';
comment on column arrival_reactions.created_at is 'When the sample arrived, however much later the worker came.';
-- Without ref_id on purpose: one row a day is the throttle.
create unique index arrival_reactions_user_id_kind_local_date_key on arrival_reactions (user_id, kind, local_date);
create index arrival_reactions_user_id_local_date_idx on arrival_reactions (user_id, local_date);
create index arrival_reactions_created_at_idx on arrival_reactions (created_at);

create type reported_sample as (
    item integer,
    user_ref text collate "C",
    kind text collate "C",
    source text collate "C",
    ref text collate "C",
    instant timestamptz,
    wall_time timestamp,
    value numeric
);
comment on type reported_sample is 'A sample as sent: its time is an instant or, without an offset, a wall time.';

create type placed_sample as (
    item integer,
    user_id bigint,
    slot timestamptz,
    occurred_at timestamptz,
    wall_time timestamp,
    local_date date,
    arrived_on date,
    value numeric,
    kind text collate "C",
    source text collate "C",
    ref text collate "C"
);
comment on type placed_sample is 'A sample with its user and its day found.';

create type earnest.arrival_counts as (
    stored integer,
    revised integer,
    duplicate integer,
    historical integer,
    future integer,
    queued integer,
    users_created integer
);

create type earnest.listed_sample as (
    occurred_at timestamptz,
    local_date date,
    value numeric,
    ref text,
    source text,
    revisions integer,
    arrived_at timestamptz,
    cursor text
);
