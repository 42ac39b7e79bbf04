-- depends: 0009_boxes

alter type transaction_kind add value 'correction';

create type operator_role as enum ('viewer', 'reviewer', 'admin');

create table operators (
    id integer generated always as identity primary key,
    name text collate "C" not null constraint uq_operators_name unique,
    role operator_role not null,
    password_hash text,
    totp_encrypted bytea,
    last_totp_step bigint not null default 0,
    created_at timestamptz not null,
    enrolled_at timestamptz,
    disabled_at timestamptz
);
comment on column operators.last_totp_step is 'The 30 seconds whose code was last accepted. No earlier code works.';

create table operator_invitations (
    operator_id integer primary key references operators,
    invited_by text not null,
    invitation_digest bytea constraint uq_operator_invitations_token unique,
    enrollment_digest bytea constraint uq_operator_invitations_enrollment unique,
    expires_at timestamptz not null,
    check (num_nonnulls(invitation_digest, enrollment_digest) = 1)
);
comment on table operator_invitations is 'Accepting an invitation exchanges its token for one to enroll with.';

create table operator_sign_ins (
    token_digest bytea constraint uq_operator_sign_ins_token primary key,
    operator_id integer not null references operators,
    expires_at timestamptz not null
);
create index idx_operator_sign_ins_operator on operator_sign_ins (operator_id);

create table sign_in_tries (
    name_digest uuid primary key,
    tries integer not null,
    counted_until timestamptz not null
);
comment on table sign_in_tries is 'By any name, an operator''s or not, so that being throttled tells nothing.';
create index idx_sign_in_tries_expiry on sign_in_tries (counted_until);

create table audit_log (
    id bigint generated always as identity primary key,
    created_at timestamptz not null,
    user_id bigint,
    actor text collate "C" not null,
    login text collate "C" not null,
    action text collate "C" not null,
    subject text collate "C",
    before jsonb,
    after jsonb
);
comment on table audit_log is 'Erasure cannot reach it, so it has a user only by their id, and none of their text.';
-- For list_audit_log()'s filters.
create index idx_audit_log_subject on audit_log (subject, id) where subject is not null;
create index idx_audit_log_user on audit_log (user_id, id) where user_id is not null;
create index idx_audit_log_actor on audit_log (actor, id);

create type correction_status as enum ('pending', 'approved', 'rejected');

create table wallet_corrections (
    id bigint generated always as identity primary key,
    user_id bigint not null references users,
    requested_at timestamptz not null,
    reviewed_at timestamptz,
    public_id uuid not null constraint uq_wallet_corrections_request_key unique,
    transaction_public_id uuid constraint uq_wallet_corrections_ledger_tx unique,
    status correction_status not null default 'pending',
    version integer not null default 1,
    clawback boolean not null,
    currency text collate "C" not null references currencies (code),
    amount numeric not null check (amount <> 0),
    reason text not null,
    requested_by text not null,
    reviewed_by text,
    review_note text,
    check ((status = 'approved') = (transaction_public_id is not null)),
    check (status <> 'approved' or reviewed_by <> requested_by)
);
comment on column wallet_corrections.public_id is 'The salted hash of the request''s idempotency key.';
create index idx_wallet_corrections_queue on wallet_corrections (status, requested_at, id);
create index idx_wallet_corrections_user on wallet_corrections (user_id, id);
