-- The triggers and unique indexes on which a promise about money rests, in every domain.
create or replace view earnest_private.guard_problems (problem, subject, detail) as
select 'guard_missing', 'table ' || g.table_name, format('its trigger %s is dropped or disabled', g.trigger_name)
from (
    values ('ledger_entries', 'append_only'), ('ledger_transactions', 'append_only'),
        ('ledger_transactions', 'state_moves_on'), ('currencies', 'append_only'), ('wallet_accounts', 'append_only'),
        ('referral_status_history', 'append_only'), ('mystery_boxes', 'append_only'), ('tasks', 'append_only'),
        ('audit_log', 'append_only')
) g (table_name, trigger_name)
where not exists (
    select from pg_trigger t
    where t.tgrelid = ('earnest_private.' || g.table_name)::regclass and t.tgname = g.trigger_name
        and t.tgenabled in ('O', 'A')
)

union all
select 'guard_missing', 'index ' || g.name, 'it is dropped or not valid'
from unnest(array[
    'uq_ledger_transactions_idempotency', 'uq_ledger_transactions_reversal', 'uq_task_completions_period',
    'uq_task_completions_user_claim_key', 'uq_users_telegram_id', 'uq_task_attempts_active', 'uq_referrals_referee',
    'uq_referral_codes_active_user', 'uq_referral_activations_event', 'uq_referral_rewards_event',
    'uq_mystery_boxes_active_slot', 'uq_mystery_box_claims_opportunity', 'uq_mystery_box_claims_user_idempotency',
    'uq_mystery_box_claims_ledger_tx', 'uq_referral_status_history_public_id', 'uq_referral_rewards_ledger_tx',
    'uq_withdrawal_requests_quote', 'uq_withdrawal_requests_user_idempotency', 'uq_withdrawal_requests_hold_tx',
    'uq_withdrawal_requests_payout_tx', 'uq_withdrawal_requests_fee_tx', 'uq_withdrawal_requests_refund_tx',
    'uq_payout_transactions_withdrawal', 'uq_payout_provider_events_event', 'uq_wallet_corrections_request_key',
    'uq_wallet_corrections_ledger_tx', 'uq_analytics_rollup_runs_date_currency', 'uq_leaderboard_snapshots_generation',
    'uq_leaderboard_snapshots_final', 'uq_leaderboard_prizes_rank'
]) g (name)
where not exists (
    select from pg_index i where i.indexrelid = to_regclass('earnest_private.' || g.name) and i.indisvalid
);
