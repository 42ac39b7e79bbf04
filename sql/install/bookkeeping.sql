do $$
begin
    -- Functions run as their owner, so what an upgrade adds must be that role's too, whoever runs the upgrade.
    perform set_config('role', t.tableowner, true) from pg_tables t
    where (t.schemaname, t.tablename) = ('earnest_private', 'installation');

    -- An installer that is killed or cut off must not leave the server holding its locks.
    set local idle_in_transaction_session_timeout = '1min';
    begin
        set local client_connection_check_interval = '250ms';
    exception when invalid_parameter_value then
        -- A server on Windows cannot make that check.
        null;
    end;
end;
$$;

-- What the installer needs before any migration has run. The first two tables are in yoyo's format.
create schema if not exists earnest;
create schema if not exists earnest_private;
comment on schema earnest is 'Earnest''s interface: functions write, views read.';
comment on schema earnest_private is 'Earnest''s tables and inner functions, which change without notice.';

create table if not exists earnest_private._yoyo_version (
    version integer primary key,
    installed_at_utc timestamp
);
insert into earnest_private._yoyo_version values (2, now() at time zone 'UTC') on conflict do nothing;

create table if not exists earnest_private._yoyo_migration (
    migration_hash varchar(64) primary key,
    migration_id varchar(255),
    applied_at_utc timestamp,
    checksum text
);

create table if not exists earnest_private.installation (
    only_row boolean primary key default true check (only_row),
    version text not null,
    checksum text not null,
    installed_at timestamptz not null
);

create table if not exists earnest_private.installed_objects (
    name text primary key,
    kind text not null,
    signature text not null,
    source_checksum text not null,
    fingerprint text not null,
    server_major integer,
    shape text
);
