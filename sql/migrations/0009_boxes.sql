-- depends: 0008_referrals

alter type transaction_kind add value 'box_prize';

create table mystery_boxes (
    id integer generated always as identity primary key,
    name text collate "C" not null constraint uq_mystery_boxes_name unique,
    currency text collate "C" not null references currencies (code),
    cooldown interval not null,
    pending_for interval,
    budget numeric,
    budget_id integer references pools,
    seed bytea not null,
    created_at timestamptz not null,
    closed_at timestamptz,
    active_slot boolean generated always as (case when closed_at is null then true end) stored
);
comment on column mystery_boxes.seed is 'Whoever reads it can foretell every draw, so no view shows it.';
create unique index uq_mystery_boxes_active_slot on mystery_boxes (active_slot);

create table mystery_box_prizes (
    box_id integer not null references mystery_boxes,
    place smallint not null,
    label text,
    amount numeric not null check (amount >= 0),
    weight numeric not null check (weight > 0),
    stock integer,
    stock_id integer references pools,
    primary key (box_id, place)
);

create table mystery_box_claims (
    user_id bigint not null,
    claimed_at timestamptz not null,
    box_id integer not null,
    opportunity integer not null,
    key_digest uuid not null,
    transaction_public_id uuid,
    place smallint not null,
    constraint uq_mystery_box_claims_opportunity primary key (box_id, user_id, opportunity)
);
comment on column mystery_box_claims.opportunity is 'Counts a user''s openings of the box, from 1.';
comment on column mystery_box_claims.transaction_public_id is 'Null when the prize was nothing.';
create unique index uq_mystery_box_claims_user_idempotency on mystery_box_claims (user_id, key_digest);
create unique index uq_mystery_box_claims_ledger_tx on mystery_box_claims (transaction_public_id)
    where transaction_public_id is not null;
create index idx_mystery_claims_box_user_time on mystery_box_claims (box_id, user_id, claimed_at, opportunity);

create type earnest.box_opening as (
    id uuid,
    user_ref text,
    box text,
    prize integer,
    label text,
    currency text,
    amount numeric,
    balance numeric,
    opened_at timestamptz,
    pending_until timestamptz,
    opens_again_at timestamptz,
    replayed boolean
);
