-- The index strategy that Earnest was specified by, checked against the catalog.
begin;
set local search_path = earnest_private, public;
select plan(12);

create temp view indexes as
select
    c.relname::text collate "default" as name, i.indrelid::regclass::text as relation, i.indisunique as is_unique,
    (select string_agg(pg_get_indexdef(c.oid, n, true), ', ' order by n) from generate_series(1, i.indnkeyatts) n)
        as columns,
    regexp_replace(pg_get_expr(i.indpred, i.indrelid, true), '::\w+', '', 'g') as condition
from pg_index i
join pg_class c on c.oid = i.indexrelid
where c.relnamespace = 'earnest_private'::regnamespace and i.indisvalid;

-- The strategy gives each one's invariant. These are the columns, and the rows, that state it here.
create temp table named_unique (name, relation, columns, condition) as
values
    ('uq_users_telegram_id', 'users', 'telegram_id', 'telegram_id IS NOT NULL'),
    ('uq_referral_codes_active_user', 'referral_codes', 'user_id', 'retired_at IS NULL'),
    ('uq_referrals_referee', 'referrals', 'referee_id', null),
    ('uq_referral_activations_event', 'referral_activations', 'referral_id', null),
    ('uq_task_attempts_active', 'task_attempts', 'user_id, task_id', $$state = 'active'$$),
    ('uq_task_completions_attempt', 'task_completions', 'attempt_id', null),
    ('uq_task_completions_period', 'task_completions', 'task_id, user_id, period, turn', null),
    ('uq_task_completions_user_claim_key', 'task_completions', 'user_id, claim_key_digest',
        'claim_key_digest IS NOT NULL'),
    ('uq_referral_rewards_event', 'referral_rewards', 'cause_id, level', null),
    ('uq_referral_status_history_public_id', 'referral_status_history', 'public_id', null),
    ('uq_ledger_transactions_idempotency', 'ledger_transactions', 'public_id', null),
    ('uq_ledger_transactions_reversal', 'ledger_transactions', 'original_id', $$kind = 'reversal'$$),
    ('uq_idempotency_scope_actor_key', 'idempotency_records', 'scope, actor, key_digest', null),
    ('uq_withdrawal_requests_quote', 'withdrawal_requests', 'quote_id', null),
    ('uq_withdrawal_requests_user_idempotency', 'withdrawal_requests', 'user_id, key_digest', null),
    ('uq_payout_transactions_withdrawal', 'payout_transactions', 'withdrawal_id', null),
    ('uq_payout_provider_events_event', 'payout_provider_events', 'provider, event_id', null),
    ('uq_mystery_boxes_active_slot', 'mystery_boxes', 'active_slot', null),
    ('uq_mystery_box_claims_opportunity', 'mystery_box_claims', 'box_id, user_id, opportunity', null),
    ('uq_mystery_box_claims_user_idempotency', 'mystery_box_claims', 'user_id, key_digest', null),
    ('uq_mystery_box_claims_ledger_tx', 'mystery_box_claims', 'transaction_public_id',
        'transaction_public_id IS NOT NULL'),
    ('uq_telegram_updates_update_id', 'telegram_updates', 'bot_id, update_id', null),
    ('uq_outbox_messages_deduplication', 'outbox_messages', 'public_id', null),
    ('uq_bot_template_versions_version', 'bot_template_versions', 'template, language, version', null),
    ('uq_message_attempts_number', 'message_attempts', 'message_id, number', null),
    ('uq_reminder_deliveries_key', 'reminder_deliveries', 'reminder_id, user_id, local_date', null),
    ('uq_broadcast_deliveries_recipient', 'broadcast_deliveries', 'broadcast_id, user_id', null),
    ('uq_job_runs_key', 'job_runs', 'job, run_key', null),
    ('uq_analytics_rollup_runs_date_currency', 'analytics_rollup_runs', 'date, currency', null),
    ('uq_leaderboard_snapshots_generation', 'leaderboard_snapshots', 'board_id, period_start, generation', null);

-- The strategy gives the columns of the first six. The others follow its rule: equality, then time, then the key.
create temp table named_other (name, relation, columns) as
values
    ('idx_outbox_messages_queue', 'outbox_messages', 'status, available_at, locked_until, id'),
    ('idx_reminder_deliveries_queue', 'reminder_deliveries', 'status, scheduled_for, id'),
    ('idx_withdrawal_requests_queue', 'withdrawal_requests', 'status, requested_at, id'),
    ('idx_telegram_updates_processing', 'telegram_updates', 'processing_status, received_at, id'),
    ('idx_ledger_entries_account_time', 'ledger_entries', 'account_id, created_at, id'),
    ('idx_ledger_entries_transaction', 'ledger_entries', 'transaction_id, id'),
    ('idx_ledger_transactions_currency_posted', 'ledger_transactions', 'currency_id, posted_at, id'),
    ('idx_referral_status_history_referral', 'referral_status_history', 'referral_id, created_at, id'),
    ('idx_referral_rewards_referral_status', 'referral_rewards', 'referral_id, status, created_at'),
    ('idx_mystery_claims_box_user_time', 'mystery_box_claims', 'box_id, user_id, claimed_at, opportunity'),
    ('idx_withdrawal_requests_user_day', 'withdrawal_requests', 'user_id, day_ends_at, id');

select results_eq(
    'select (select count(distinct name) from named_unique), (select count(distinct name) from named_other)',
    'values (30::bigint, 11::bigint)', 'the strategy names 30 unique indexes and 11 others'
);
select set_has(
    'select name, relation, columns, condition from indexes where is_unique', 'select * from named_unique',
    'each of the 30 is unique, on the columns and rows of its invariant'
);

-- Without lane, a claim would pass over the backlog of every other receiver. With locked_until, it would be no HOT
-- update, and would write to each index of the table. docs/database.md has the cost.
select results_eq(
    'select n.name, i.columns from named_other n left join indexes i using (name, relation)
    where i.columns is distinct from n.columns',
    $$values ('idx_outbox_messages_queue', 'status, lane, available_at, id')$$,
    'each of the 11 has its columns in order, except that the outbox queue has lane and lacks locked_until'
);

select set_has('select relation, columns from indexes where is_unique', $$values
    ('withdrawal_requests', 'hold_id'), ('withdrawal_requests', 'payout_id'), ('withdrawal_requests', 'fee_id'),
    ('withdrawal_requests', 'refund_id'),
    ('operator_invitations', 'invitation_digest'), ('operator_invitations', 'enrollment_digest'),
    ('operator_sign_ins', 'token_digest'), ('user_tokens', 'token_digest'), ('api_keys', 'key_digest'),
    ('wallet_corrections', 'public_id'), ('wallet_corrections', 'transaction_public_id'),
    ('outbox_failures', 'message_id, attempt_number'), ('task_postbacks', 'task_id, event_digest')
$$, 'ledger links, hashes of tokens, keys of corrections, failures of attempts and outside events are unique');

select set_has('select relation, columns from indexes', $$values
    ('withdrawal_requests', 'user_id, fingerprint, id'), ('wallet_corrections', 'status, requested_at, id'),
    ('analytics_task_days', 'date, task_id'), ('analytics_user_days', 'date, user_id'),
    ('ledger_entries', 'account_id, id'), ('leaderboard_entries', 'snapshot_id, first_rank')
$$, 'fingerprints, waiting corrections, projections by date, an account''s entries and ranks are indexed');

select set_has('select name, is_unique from indexes', $$values
    ('arrival_reactions_user_id_kind_local_date_key', true), ('arrival_reactions_user_id_local_date_idx', false),
    ('arrival_reactions_created_at_idx', false)
$$, 'the reaction marker has its three indexes');

select is_empty($$select name from indexes where name ~ '^uq_' and not is_unique$$, 'whatever is named uq_ is unique');

create temp view tables as
select c.oid, c.relname from pg_class c
where c.relkind in ('r', 'p') and c.relnamespace in ('earnest'::regnamespace, 'earnest_private'::regnamespace);

select is_empty(
    'select relname from tables t where not exists (select from pg_index where indrelid = t.oid and indisprimary)',
    'every table has a primary key'
);

select is_empty($$
    select t.relname from tables t join pg_attribute a on a.attrelid = t.oid and a.attname = 'public_id'
    where not exists (select from indexes where (relation, columns, is_unique) = (t.relname, 'public_id', true))
$$, 'every public id has a unique index');

select is_empty($$
    select i.name, a.attname from indexes i
    join pg_attribute a on a.attrelid = i.relation::regclass and not a.attisdropped
    where substring(pg_get_indexdef(i.name::regclass) from 'USING.*') ~ ('\m' || a.attname || '\M')
        and (a.atttypid = 'jsonb'::regtype or a.attname ~ 'encrypted|secret|password|seed|body|payload|memo|proof')
$$, 'no index covers a secret, a body or a payload');

-- A partial index serves a key only if it leaves out nothing but nulls, or if another holds the rest.
create temp view unindexed_keys as
select k.conrelid::regclass::text as relation, a.attname::text collate "default" as first_column,
    k.confrelid::regclass::text as parent, (k.confdeltype, k.confupdtype) <> ('a', 'a') as cascades
from pg_constraint k
join pg_attribute a on (a.attrelid, a.attnum) = (k.conrelid, k.conkey[1])
cross join lateral (
    select array_agg(coalesce(i.condition, 'all')) from indexes i
    where i.relation = k.conrelid::regclass::text and split_part(i.columns, ', ', 1) = a.attname
) i (conditions)
where k.contype = 'f' and k.conrelid in (select oid from tables) and (
    i.conditions && array['all', a.attname || ' IS NOT NULL']
    or exists (select from unnest(i.conditions) c
        where c ~ '^\w+ IS NULL$' and replace(c, 'IS NULL', 'IS NOT NULL') = any (i.conditions))
) is not true;

select is_empty('select * from unindexed_keys where cascades', 'every foreign key that cascades has an index');

create temp table exceptions (relation, first_column, reason) as
select split_part(k, '.', 1), split_part(k, '.', 2), e.reason
from (
    values
        ('{tasks.currency, tasks.budget_id, tasks.stock_id, reminders.unless_task_id, broadcasts.currency,
            referral_policy.currency, referral_policy.task_id, referral_policy.budget_id, mystery_boxes.currency,
            mystery_boxes.budget_id, mystery_box_prizes.stock_id, leaderboards.currency, leaderboards.task_id,
            leaderboards.prize_currency, withdrawal_policies.provider, payout_providers.endpoint_id}'::text[],
            'The table holds what an operator has set up, and does not grow with users or time.'),
        ('{wallet_accounts.currency_id, wallet_corrections.currency, payout_batches.currency}',
            'The key is followed only to its currency, which is never deleted or renamed.')
) e (keys, reason), unnest(e.keys) k;

select set_eq(
    'select relation, first_column from unindexed_keys', 'select relation, first_column from exceptions',
    'every other foreign key has an index, or a reason to have none'
);

select * from finish();
rollback;
