-- depends: 0001_core

-- Every posting updates its user's row, so the table leaves room for HOT updates and has no CHECK to evaluate.
create table users (
    id bigint generated always as identity primary key,
    user_ref text collate "C",
    telegram_id bigint,
    joined_at timestamptz,
    created_at timestamptz not null,
    timezone text,
    previous_timezone text,
    timezone_changed_at timestamptz,
    held_date date,
    held_until timestamptz,
    suspended_at timestamptz,
    suspension_reason text,
    erased_at timestamptz,
    former_ids bigint[] not null default '{}',
    successor_id bigint,
    locked_by xid8,
    locked_at timestamptz
) with (fillfactor = 70);
comment on column users.user_ref is
    'The app''s name for the user. Null once erased: the row is then an anonymous holder.';
comment on column users.timezone is 'Null until set, which means UTC.';
comment on column users.held_date is
    'The local day on which the zone last changed. It lasts at least until held_until.';
comment on column users.former_ids is 'The other users and holders that are the same person, in order.';
comment on column users.successor_id is 'Of a holder: the user it came back as, who answers for its debts.';

create unique index uq_users_ref on users (user_ref);
-- Partial, so that changing the id is no key update and does not wait for an import that holds the user.
create unique index uq_users_telegram_id on users (telegram_id) where telegram_id is not null;

create type locked_user as (
    id bigint,
    user_ref text,
    suspended boolean
);

create table erased_identities (
    identity_digest uuid primary key,
    user_id bigint not null references users
);
comment on table erased_identities is 'The names and Telegram ids of the erased, and ids that a user has given up.';
create index idx_erased_identities_user on erased_identities (user_id);

create table shared_pasts (
    first_user_id bigint primary key
) with (fillfactor = 70);
comment on table shared_pasts is 'The row on which users who are one person take turns, by the lowest of their ids.';

create table unswept_erasures (
    user_id bigint primary key references users
);

create table idempotency_records (
    scope text collate "C" not null,
    actor text collate "C" not null,
    key_digest uuid not null,
    request_digest uuid not null,
    response json,
    user_id bigint,
    created_at timestamptz not null,
    constraint uq_idempotency_scope_actor_key primary key (scope, actor, key_digest)
);
comment on table idempotency_records is 'The first answers to HTTP writes whose function takes no key of its own.';
create index idx_idempotency_records_created on idempotency_records (created_at);
create index idx_idempotency_records_user on idempotency_records (user_id) where user_id is not null;
