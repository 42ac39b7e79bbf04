-- depends: 0007_conversation

alter type transaction_kind add value 'referral_bonus';
alter type transaction_kind add value 'commission';

alter table users add column is_referred boolean not null default false;
comment on column users.is_referred is 'Spares the rewards of everyone else a look at referrals.';

create table referral_policy (
    only_row boolean primary key default true check (only_row),
    currency text collate "C" references currencies (code),
    referrer_amount numeric,
    referee_amount numeric,
    activates_on text not null default 'task',
    task_id integer references tasks,
    min_earned numeric,
    commission_percents numeric[],
    commission_for interval,
    new_for interval not null default '168 hours',
    pending_for interval,
    budget numeric,
    budget_id integer references pools,
    max_per_hour integer default 20,
    max_per_day integer default 100,
    min_time interval
) with (fillfactor = 10);
insert into referral_policy default values;

create table referral_codes (
    code text collate "C" constraint uq_referral_codes_code primary key,
    user_id bigint not null references users,
    created_at timestamptz not null,
    retired_at timestamptz
);
create unique index uq_referral_codes_active_user on referral_codes (user_id) where retired_at is null;
-- For erasure.
create index idx_referral_codes_retired on referral_codes (user_id) where retired_at is not null;

create type referral_status as enum ('pending', 'held', 'active', 'rejected');

-- No foreign keys to users: everyone who joins by one code would share-lock its owner.
create table referrals (
    id bigint generated always as identity primary key,
    referrer_id bigint not null,
    referee_id bigint not null check (referee_id <> referrer_id),
    created_at timestamptz not null,
    after_transaction_id bigint not null,
    public_id uuid not null,
    status referral_status not null
);
comment on column referrals.after_transaction_id is 'The ledger''s last transaction when the referee joined.';
create unique index uq_referrals_referee on referrals (referee_id);
-- For referral_summary() and list_referrals(), and for list_held_referrals().
create index idx_referrals_referrer on referrals (referrer_id, id) include (status);
create index idx_referrals_held on referrals (id) where status = 'held';
create unique index uq_referrals_public_id on referrals (public_id);

create table referral_activations (
    referral_id bigint constraint uq_referral_activations_event primary key,
    referrer_id bigint,
    created_at timestamptz not null,
    after_transaction_id bigint not null
);
comment on table referral_activations is 'A referral met its condition. It may still be held for review.';
comment on column referral_activations.referrer_id is 'Null if imported, which is no sign of unusual speed.';
comment on column referral_activations.after_transaction_id is 'Only later transactions bear a commission.';
create index idx_referral_activations_referrer on referral_activations (referrer_id, created_at)
    where referrer_id is not null;

create type referral_reward_status as enum ('paid', 'unpaid', 'taken_back');

create table referral_rewards (
    referral_id bigint not null,
    created_at timestamptz not null,
    cause_id uuid not null,
    transaction_public_id uuid,
    budget_id integer,
    status referral_reward_status not null,
    level smallint not null,
    currency text collate "C" not null,
    amount numeric not null,
    constraint uq_referral_rewards_event primary key (cause_id, level)
);
comment on column referral_rewards.referral_id is 'The referral whose referrer is paid, or at level 0 whose referee.';
comment on column referral_rewards.cause_id is 'The referral for a bonus; the reward''s transaction for a commission.';
create index idx_referral_rewards_referral_status on referral_rewards (referral_id, status, created_at);
create unique index uq_referral_rewards_ledger_tx on referral_rewards (transaction_public_id)
    where transaction_public_id is not null;

create table referral_earnings (
    user_id bigint not null,
    currency text collate "C" not null,
    earned numeric not null,
    primary key (user_id, currency)
) with (fillfactor = 70);
comment on table referral_earnings is 'The sum of a referrer''s paid referral_rewards. The user''s lock guards it.';

create table referral_status_history (
    id bigint generated always as identity,
    referral_id bigint not null,
    created_at timestamptz not null,
    public_id uuid not null constraint uq_referral_status_history_public_id primary key,
    status referral_status not null,
    actor text not null,
    reason text
);
comment on column referral_status_history.public_id is 'A hash of the referral and the status: each is reached once.';
create index idx_referral_status_history_referral on referral_status_history (referral_id, created_at, id);
