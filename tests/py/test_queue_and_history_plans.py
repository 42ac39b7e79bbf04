"""Each queue and history is read by its index, whether its plan was made before or after the tables grew."""

from api import value
from installation import READ, SCANS

ROWS = 5000
SET_UP = """
    set search_path = earnest;
    select tests.set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), upsert_user('ann'), upsert_user('bob');
    select grant_reward('ann', 'PTS', 5, 'first', reason => 'rare', reference => 'one');
    select create_task('photo', 'PTS', 1, verified_by => 'review'), create_reminder('evening', '19:00', 'Hi');
    select create_box('chest', 'PTS', '[{"amount": 0, "weight": 1}]', '1 hour');
    select set_referral_policy('PTS', 5, 2, 'back_end'), attach_referral('bob', referral_code('ann'));
    select activate_referral('bob'), create_webhook('shop', 'https://shop.example', '\\x00', '{leaderboard.won}');
    select create_leaderboard('top', 'earned', 'PTS', 'all_time'), refresh_leaderboard('top');
    analyze;
"""
# What is done, what is not yet due, and what is another's: all that a call must pass over unread.
CROWD = f"""
    set search_path = earnest;
    select count(*) from grant_rewards((
        select jsonb_agg(jsonb_build_object(
            'user', 'ann', 'currency', 'PTS', 'amount', 1, 'idempotency_key', n::text,
            'reason', 'common ' || n % 3, 'reference', 'campaign ' || n % 3
        ))
        from generate_series(1, {ROWS}) n
    ));
    set search_path = earnest_private;
    set session_replication_role = replica;
    create temp table crowd as
    select n, n + 100 as other, md5(n::text)::uuid as id, clock() - n * interval '1 hour' as past,
        clock() + n * interval '1 hour' as future
    from generate_series(1, {ROWS}) n;

    update ledger_watermark set safe_entry_id = currval('ledger_entry_ids');
    insert into users (id, user_ref, created_at) overriding system value select other, n, past from crowd;
    insert into outbox_messages (created_at, available_at, public_id, lane, payload)
    select past, past, id, 'telegram:messages', '{{}}' from crowd;
    insert into telegram_updates (bot_id, update_id, received_at, processing_status)
    select 1, n, past, 'processed' from crowd;
    insert into arrival_queue (user_id, occurred_at, arrived_at, available_at, local_date, arrived_on, salient, kind)
    select other, future, past, future, future, past, false, 'steps' from crowd;
    insert into pending_postings (transaction_id, user_id, account_id, change, post_at, available_at)
    select other, other, other, 1, future, future from crowd;
    insert into follow_ups (user_id, available_at, queue) select other, future, 'referrals' from crowd;
    insert into reminder_deliveries (reminder_id, user_id, local_date, scheduled_for)
    select 1, other, future, future from crowd;
    update reminders set enrolled_user_id = {ROWS} + 100;
    insert into task_attempts (user_id, task_id, started_at, expires_at, state, public_id)
    select other, 1, past, future, 'active', id from crowd;
    insert into wallet_corrections (user_id, requested_at, public_id, status, clawback, currency, amount, reason,
        requested_by)
    select other, past, id, 'rejected', false, 'PTS', 1, 'why', 'who' from crowd;
    insert into payout_provider_events (received_at, public_id, provider, event_id)
    select past, id, 'manual', n from crowd;
    insert into audit_log (created_at, user_id, actor, login, action, subject)
    select past, other, n, n, n, n from crowd;
    insert into samples (user_id, slot, occurred_at, arrived_at, local_date, arrived_on, value, kind, source, ref)
    select 1, past, past, past, past::date - n, past, 1, 'steps', '', '' from crowd;
    insert into mystery_box_claims (user_id, claimed_at, box_id, opportunity, key_digest, place)
    select 1, past, 1, {ROWS} + 1 - n, id, 1 from crowd;
    insert into referrals (referrer_id, referee_id, created_at, after_transaction_id, public_id, status)
    select 1 + n % 2 * other, other, past, 0, id, 'active' from crowd;
    insert into referral_status_history (referral_id, created_at, public_id, status, actor)
    select n + 1, past, id, 'active', 'who' from crowd;
    insert into referral_rewards (referral_id, created_at, cause_id, transaction_public_id, status, level, currency,
        amount)
    select n + 1, past, id, id, 'paid', 1, 'PTS', 1 from crowd;
    insert into leaderboard_entries select other, 1, '{{1}}', '{{1}}' from crowd;
"""
A_REFERRAL = "(select id from get_referral('bob'))"
CALLS = {
    "claim_webhooks(1, gen_random_uuid(), 10)": "idx_outbox_messages_queue",
    "list_dead_messages()": "idx_outbox_messages_dead",
    "run_step('telegram-updates')": "idx_telegram_updates_processing",
    "run_step('arrivals')": "idx_arrival_queue_queue",
    "run_step('pending-postings')": "idx_pending_postings_queue",
    "run_step('memberships')": "idx_follow_ups_queue",
    "run_step('reminders')": "idx_reminder_deliveries_queue",
    "run_step('task-attempts')": "idx_task_attempts_waiting",
    "list_proofs()": "idx_task_attempts_waiting",
    "list_corrections('pending')": "idx_wallet_corrections_queue",
    "list_contradictions()": "idx_payout_provider_events_open",
    "list_held_referrals()": "idx_referrals_held",
    "statement('ann', page_size => 5)": "idx_ledger_entries_account_time",
    "balance('ann', 'PTS', '2026-06-10T11:00Z')": "idx_ledger_entries_account_time",
    "posting_feed(page_size => 5)": "idx_ledger_entries_feed",
    "find_transactions(reason => 'rare')": "idx_ledger_transactions_reason",
    "find_transactions(reference => 'one')": "idx_ledger_transactions_reference",
    "find_transactions(currency => 'PTS', page_size => 5)": "idx_ledger_transactions_currency_posted",
    "grant_reward('ann', 'PTS', 5, 'first', reason => 'rare', reference => 'one')": "idx_ledger_entries_transaction",
    "discard_messages('line')": "idx_outbox_messages_queue",
    "pending_transactions('ann')": "idx_pending_postings_account",
    "list_samples('ann', 'steps', page_size => 5)": "idx_samples_user_kind_day",
    "list_referrals('ann', page_size => 5)": "idx_referrals_referrer",
    f"referral_history where referral_id = {A_REFERRAL}": "idx_referral_status_history_referral",
    f"referral_rewards where referral_id = {A_REFERRAL}": "idx_referral_rewards_referral_status",
    "user_box('ann')": "idx_mystery_claims_box_user_time",
    "list_audit_log(subject => 'photo')": "idx_audit_log_subject",
    "list_audit_log(user_ref => 'bob')": "idx_audit_log_user",
    "list_audit_log(actor => '7')": "idx_audit_log_actor",
    "audit_log where user_ref = 'bob'": "uq_users_ref",
    "corrections where user_ref = 'ann'": "idx_wallet_corrections_user",
    "outbox where user_ref = 'ann'": "idx_outbox_messages_user",
    "referrals where referee = 'bob'": "uq_referrals_referee",
    "leaderboard('top')": "leaderboard_entries_pkey",
}


def faults(db):
    for call, index in CALLS.items():
        with db.transaction(force_rollback=True):
            rows, scans = value(db, READ), value(db, SCANS, index)
            db.execute(f"select * from {call}")
            if value(db, SCANS, index) == scans:
                yield f"{call} does not use {index}"
            if (read := value(db, READ) - rows) > ROWS / 25:
                yield f"{call} reads {read} rows"


def test_each_queue_and_history_is_read_by_its_index(db, connect):
    db.execute(SET_UP)
    # This makes the plans that the connection keeps.
    list(faults(db))
    # A change of session_replication_role makes a connection forget its plans.
    connect().execute(CROWD)
    assert not (found := list(faults(db))), "\n".join(found)
    db.execute("analyze")
    assert not (found := list(faults(db))), "\n".join(found)
