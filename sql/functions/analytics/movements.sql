-- What a posting means to finance.
create or replace function earnest_private.movement_of(t earnest_private.ledger_transactions)
returns text
language sql immutable
as $$
    select case
        when t.from_account_id = system_account_id(t.currency_id, 'funding') then 'issued'
        when t.to_account_id = system_account_id(t.currency_id, 'funding') then 'taken_back'
        when t.to_account_id = system_account_id(t.currency_id, 'redemption') then 'spent'
        when t.from_account_id = system_account_id(t.currency_id, 'redemption') then 'refunded'
        when t.kind = 'opening_balance' then 'imported'
        when t.kind = 'withdrawal_hold' then 'held'
        when t.kind = 'withdrawal_refund' then 'released'
        when t.kind = 'withdrawal_payout' then 'withdrawn'
        when t.kind = 'withdrawal_fee' then 'fees'
        else 'transferred'
    end;
$$;

-- Which way each movement changes the users' balances, and what is held for their withdrawals.
create or replace view earnest_private.movement_signs (movement, to_balances, to_held) as
values
    ('imported', 1, 0), ('issued', 1, 0), ('taken_back', -1, 0), ('spent', -1, 0), ('refunded', 1, 0),
    ('transferred', 0, 0), ('held', -1, 1), ('released', 1, -1), ('withdrawn', 0, -1), ('fees', 0, -1);

-- Every posting by its credit, whose id is its place in the order that the watermark makes safe.
create or replace view earnest_private.counted_postings as
select
    e.id as entry_id, t.currency_id, t.created_at, t.posted_at, t.amount::numeric,
    earnest_private.movement_of(t) collate "C" as movement,
    case
        when t.original_id is null then t.kind
        else (select o.kind from earnest_private.ledger_transactions o where o.id = t.original_id)
    end::text collate "C" as source,
    coalesce(t.reason, '') as reason,
    -- The account of the user whose own doing it was.
    case
        when t.kind::text in ('spend', 'transfer', 'withdrawal_hold') then t.from_account_id
        when t.kind::text in ('grant', 'task_reward', 'box_prize') then t.to_account_id
    end as active_account_id
from earnest_private.ledger_entries e
join earnest_private.ledger_transactions t on t.id = e.transaction_id
where e.amount > 0;
