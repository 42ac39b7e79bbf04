create table salt (
    only_row boolean primary key default true check (only_row),
    value bytea not null
);
comment on table salt is 'Goes into every stored hash of a key or an id. Changing it would forget them all.';
insert into salt (value) values (uuid_send(gen_random_uuid()));

create table api_keys (
    id integer generated always as identity primary key,
    name text collate "C" not null,
    key_digest bytea not null,
    scopes text[] not null,
    created_at timestamptz not null,
    revoked_at timestamptz
);
create unique index uq_api_keys_digest on api_keys (key_digest);
create unique index uq_api_keys_name on api_keys (name) where revoked_at is null;

create table job_runs (
    job text collate "C" not null,
    run_key timestamptz not null,
    started_at timestamptz not null,
    finished_at timestamptz,
    rows_handled bigint not null default 0,
    failures integer not null default 0,
    last_error text,
    retry_at timestamptz,
    constraint uq_job_runs_key primary key (job, run_key)
);
comment on column job_runs.run_key is 'The start of the period that the run is for.';
