-- depends: 0011_withdrawals

alter table settings add column reporting_zone text not null default 'UTC';

create table analytics_progress (
    only_row boolean primary key default true check (only_row),
    last_entry_id bigint not null default 0,
    recent_attempt_id bigint not null default 0
) with (fillfactor = 10);
comment on table analytics_progress is 'Whoever writes a rollup holds this row.';
comment on column analytics_progress.last_entry_id is 'The rollups hold every posting up to this entry, and no other.';
comment on column analytics_progress.recent_attempt_id is 'Where the last days'' attempts begin, in place of an index.';
insert into analytics_progress default values;

create table analytics_rollup_runs (
    date date not null,
    currency text collate "C" not null,
    postings bigint not null default 0,
    balance_change numeric not null default 0,
    held_change numeric not null default 0,
    constraint uq_analytics_rollup_runs_date_currency primary key (date, currency)
) with (fillfactor = 70);
comment on column analytics_rollup_runs.balance_change is 'Of all users'' balances together.';
comment on column analytics_rollup_runs.held_change is 'Of what is held for withdrawals.';

create table analytics_movements (
    date date not null,
    currency text collate "C" not null,
    movement text collate "C" not null,
    source text collate "C" not null,
    reason text collate "C" not null,
    postings bigint not null,
    amount numeric not null,
    primary key (date, currency, movement, source, reason)
) with (fillfactor = 70);
comment on column analytics_movements.source is 'The kind of the transaction, or of the one that it undoes.';
comment on column analytics_movements.reason is 'Empty for none.';

create table analytics_user_days (
    user_id bigint not null,
    date date not null,
    sampled_at timestamptz,
    primary key (date, user_id)
);
comment on column analytics_user_days.sampled_at is
    'The day''s first reaction. Those are gone after 14 days, and a new reporting zone needs the time.';

create table later_arrivals (
    id bigint generated always as identity primary key,
    user_id bigint not null,
    arrived_at timestamptz not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
comment on table later_arrivals is 'Fresh samples on a later reporting day than their reaction, until counted.';

create table analytics_days (
    date date primary key,
    active_users integer not null default 0,
    new_users integer not null default 0,
    referred integer not null default 0,
    qualified integer not null default 0,
    activated integer not null default 0,
    held integer not null default 0,
    rejected integer not null default 0
) with (fillfactor = 70);

create table analytics_task_days (
    date date not null,
    task_id integer not null,
    started integer not null,
    submitted integer not null,
    completed integer not null,
    failed integer not null,
    expired integer not null,
    primary key (date, task_id)
);

create table reconciliations (
    ran_at timestamptz primary key,
    problems integer not null,
    examples jsonb not null
);

create table missed_rewards (
    user_id bigint not null,
    task_id integer not null,
    period date not null,
    reason text not null,
    primary key (user_id, task_id, period)
);
comment on table missed_rewards is 'Why a task on arrivals did not pay a total that was reached. For the timeline.';

create table unpaid_rewards (
    user_id bigint not null,
    created_at timestamptz not null,
    id bigint generated always as identity,
    cause_id uuid,
    task_id integer,
    kind text not null,
    level smallint,
    currency text collate "C" not null,
    amount numeric not null,
    reason text not null,
    primary key (user_id, created_at, id)
);
comment on table unpaid_rewards is 'The bonuses and commissions that were due and not paid, and why. For the timeline.';
comment on column unpaid_rewards.cause_id is 'With level, its row of referral_rewards. A streak bonus has task_id.';

insert into unpaid_rewards (user_id, created_at, cause_id, kind, level, currency, amount, reason)
select
    case w.level when 0 then r.referee_id else r.referrer_id end, w.created_at, w.cause_id,
    case w.cause_id when r.public_id then 'referral_bonus' else 'commission' end, w.level, w.currency, w.amount,
    'the reason was not recorded'
from referral_rewards w join referrals r on r.id = w.referral_id
where w.status = 'unpaid';

-- For period_report()'s pending amounts.
create index idx_ledger_transactions_pending_until
on ledger_transactions (currency_id, (coalesce(posted_at, voided_at, 'infinity'))) where began_pending;
create index idx_ledger_transactions_account_pending_until
on ledger_transactions ((greatest(from_account_id, to_account_id)), (coalesce(posted_at, voided_at, 'infinity')))
where began_pending;
-- For user_timeline(), which reads each part of a user's story by time.
create index idx_referrals_referrer_time on referrals (referrer_id, created_at);
create index idx_audit_log_user_time on audit_log (user_id, created_at) where user_id is not null;
create index idx_withdrawal_requests_paid on withdrawal_requests (user_id, finished_at) where payout_id is not null;
create index idx_ledger_transactions_voided
on ledger_transactions (greatest(from_account_id, to_account_id), voided_at) where state = 'voided';
create index idx_mystery_box_claims_unpaid on mystery_box_claims (user_id, claimed_at)
    where transaction_public_id is null;
create index idx_task_attempts_unpaid on task_attempts (user_id, finished_at) where state in ('failed', 'expired');
create index idx_task_postbacks_unpaid on task_postbacks (user_id, received_at) where transaction_public_id is null;
-- For find_users().
create index idx_profiles_display_name on profiles ((lower(display_name) collate "C")) where display_name is not null;

create type report_part as (
    reason text,
    movement text,
    change numeric
);
comment on type report_part is 'What one kind of movement did to users'' balances.';

create type earnest.report_line as (
    currency text,
    reason text,
    user_ref text,
    opening numeric,
    imported numeric,
    issued numeric,
    taken_back numeric,
    spent numeric,
    refunded numeric,
    transferred numeric,
    withdrawals numeric,
    closing numeric,
    pending_grants numeric,
    pending_spends numeric,
    cursor text
);

create type timeline_page as (
    before timestamptz,
    key text,
    size bigint
);

create type earnest.moment as (
    at timestamptz,
    kind text,
    subject text,
    outcome text,
    detail text,
    currency text,
    amount numeric,
    balance numeric,
    id uuid,
    cursor text
);
