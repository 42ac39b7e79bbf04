-- depends: 0010_operators

alter type account_kind add value 'withdrawing';
alter type account_kind add value 'paid_out';
alter type account_kind add value 'fees';
alter type transaction_kind add value 'withdrawal_hold';
alter type transaction_kind add value 'withdrawal_payout';
alter type transaction_kind add value 'withdrawal_fee';
alter type transaction_kind add value 'withdrawal_refund';

alter table settings add column hold_payouts boolean not null default false;

create table payout_providers (
    provider text collate "C" primary key,
    endpoint_id integer references webhook_endpoints,
    paused_reason text
);
comment on column payout_providers.endpoint_id is 'The app''s own payer.';
insert into payout_providers (provider) values ('manual'), ('crypto_pay'), ('webhook');

create table withdrawal_policies (
    currency text collate "C" primary key references currencies (code),
    provider text collate "C" not null references payout_providers,
    min_amount numeric,
    daily_limit numeric,
    fee numeric,
    fee_percent numeric,
    asset text,
    rate numeric,
    asset_decimals integer,
    min_account_age interval,
    auto_approve_below numeric,
    daily_cap numeric,
    quote_lasts interval not null
);

create table payout_destinations (
    id uuid primary key,
    user_id bigint not null references users,
    created_at timestamptz not null,
    replaced_at timestamptz,
    was_used boolean not null default false,
    masked text not null,
    keyed_hash bytea not null,
    encrypted bytea not null
);
create unique index uq_payout_destinations_saved on payout_destinations (user_id) where replaced_at is null;
-- For erasure, for is_shared(), and for the clean-up.
create index idx_payout_destinations_replaced on payout_destinations (user_id) where replaced_at is not null;
create index idx_payout_destinations_hash on payout_destinations (keyed_hash);
create index idx_payout_destinations_unused on payout_destinations (replaced_at)
    where replaced_at is not null and not was_used;

-- As in the ledger, reconcile() stands in for foreign keys: every request would share-lock the same currency.
create table withdrawal_quotes (
    id uuid primary key,
    user_id bigint not null,
    expires_at timestamptz not null,
    telegram_id bigint,
    destination_id uuid,
    provider text collate "C" not null,
    currency text collate "C" not null,
    amount numeric not null,
    fee numeric not null,
    asset text not null,
    rate numeric not null,
    payout_amount numeric not null,
    destination text
) with (autovacuum_vacuum_scale_factor = 0.01);
comment on column withdrawal_quotes.telegram_id is 'Whom Crypto Pay pays. The other providers use destination_id.';
comment on column withdrawal_quotes.destination is 'Masked.';
create index idx_withdrawal_quotes_expiry on withdrawal_quotes (expires_at);
-- For erasure.
create index idx_withdrawal_quotes_user on withdrawal_quotes (user_id) where destination is not null;

create type withdrawal_status as enum ('pending', 'approved', 'paying', 'paid', 'cancelled', 'rejected', 'failed');

create table withdrawal_requests (
    id bigint generated always as identity primary key,
    user_id bigint not null,
    requested_at timestamptz not null,
    day_ends_at timestamptz not null,
    decided_at timestamptz,
    finished_at timestamptz,
    telegram_id bigint,
    public_id uuid not null,
    quote_id uuid not null,
    key_digest uuid not null,
    fingerprint uuid not null,
    destination_id uuid,
    hold_id uuid not null,
    payout_id uuid,
    fee_id uuid,
    refund_id uuid,
    status withdrawal_status not null,
    version integer not null default 1,
    automatic boolean not null,
    provider text collate "C" not null,
    currency text collate "C" not null,
    amount numeric not null,
    fee numeric not null,
    asset text not null,
    rate numeric not null,
    payout_amount numeric not null,
    destination text,
    reviewer text,
    reason text,
    constraint paid_or_refunded check (
        (payout_id is not null) = (status = 'paid') and (refund_id is not null) = (status >= 'cancelled')
    )
) with (autovacuum_vacuum_scale_factor = 0.01);
comment on column withdrawal_requests.public_id is
    'A salted hash of the user and their key. Providers deduplicate on it, so a restored database must repeat it.';
comment on column withdrawal_requests.day_ends_at is 'Requests with the same value share a daily limit.';
comment on column withdrawal_requests.fingerprint is 'A salted hash of what was asked for, whatever the key and quote.';

create unique index uq_withdrawal_requests_public_id on withdrawal_requests (public_id);
create unique index uq_withdrawal_requests_quote on withdrawal_requests (quote_id);
create unique index uq_withdrawal_requests_user_idempotency on withdrawal_requests (user_id, key_digest);
create unique index uq_withdrawal_requests_hold_tx on withdrawal_requests (hold_id);
create unique index uq_withdrawal_requests_payout_tx on withdrawal_requests (payout_id) where payout_id is not null;
create unique index uq_withdrawal_requests_fee_tx on withdrawal_requests (fee_id) where fee_id is not null;
create unique index uq_withdrawal_requests_refund_tx on withdrawal_requests (refund_id) where refund_id is not null;
create index idx_withdrawal_requests_queue on withdrawal_requests (status, requested_at, id);
create index idx_withdrawal_requests_user_day on withdrawal_requests (user_id, day_ends_at, id);
create index idx_withdrawal_requests_user_fingerprint on withdrawal_requests (user_id, fingerprint, id);

create table payout_batches (
    number integer primary key,
    payouts integer not null default 0,
    amount numeric not null default 0,
    currency text collate "C" not null references currencies (code),
    created_at timestamptz not null,
    actor text not null
);

create type payout_status as enum ('waiting', 'sent', 'unknown', 'paid', 'not_paid');

create table payout_transactions (
    withdrawal_id bigint constraint uq_payout_transactions_withdrawal primary key references withdrawal_requests,
    sent_at timestamptz not null,
    batch integer references payout_batches,
    status payout_status not null,
    needs_look_up boolean not null default false,
    account text,
    refusal text,
    reference text
);
comment on column payout_transactions.status is
    'waiting: every call so far was turned away. unknown: some call may have paid, or may yet.';
comment on column payout_transactions.account is 'Ours at the provider. No other account would know the id again.';
comment on column payout_transactions.refusal is 'Why the provider refused the last call, until a look-up confirms it.';
create index idx_payout_transactions_batch on payout_transactions (batch, withdrawal_id) where batch is not null;
-- For the look-ups that go on while payouts are stopped, for a batch's open count, and for earnest.status.
create index idx_payout_transactions_open on payout_transactions (batch, withdrawal_id)
    where status in ('sent', 'unknown');

create table payout_days (
    currency text collate "C" not null,
    day date not null,
    sent numeric not null,
    primary key (currency, day)
) with (fillfactor = 50);
comment on table payout_days is 'The sum of the withdrawals that left on a UTC day, for the daily cap.';

create table payout_provider_events (
    id bigint generated always as identity primary key,
    received_at timestamptz not null,
    resolved_at timestamptz,
    user_id bigint,
    public_id uuid not null,
    withdrawal_public_id uuid,
    paid boolean,
    provider text collate "C" not null,
    event_id text collate "C" not null,
    asset text,
    amount numeric,
    reference text,
    contradiction text,
    resolved_by text,
    resolution text
);
comment on column payout_provider_events.paid is 'Null if the provider only said that it is out of funds.';
comment on column payout_provider_events.contradiction is 'Null if the event settled its withdrawal, or agreed.';
create unique index uq_payout_provider_events_event on payout_provider_events (provider, event_id);
create unique index uq_payout_provider_events_public_id on payout_provider_events (public_id);
-- For list_contradictions().
create index idx_payout_provider_events_open on payout_provider_events (id)
    where contradiction is not null and resolved_at is null;

create type earnest.withdrawal_quote as (
    id uuid,
    user_ref text,
    currency text,
    amount numeric,
    fee numeric,
    asset text,
    rate numeric,
    payout_amount numeric,
    destination text,
    expires_at timestamptz
);

create type earnest.withdrawal_receipt as (
    id uuid,
    user_ref text,
    status text,
    currency text,
    amount numeric,
    fee numeric,
    asset text,
    payout_amount numeric,
    destination text,
    balance numeric,
    requested_at timestamptz,
    replayed boolean
);
