"""The indexes that nothing scanned."""

import time

from bench.stage import execute
from earnest.database import connect

NAMED_BY_THE_SPECIFICATION = {
    "idx_outbox_messages_queue",
    "idx_reminder_deliveries_queue",
    "idx_withdrawal_requests_queue",
    "idx_telegram_updates_processing",
    "idx_ledger_entries_account_time",
    "idx_ledger_transactions_currency_posted",
    "idx_referral_status_history_referral",
    "idx_referral_rewards_referral_status",
    "idx_mystery_claims_box_user_time",
    "idx_withdrawal_requests_user_day",
    "idx_withdrawal_requests_user_fingerprint",
    "idx_wallet_corrections_queue",
}

_OTHERS = "select count(*) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()"


def scans(url: str) -> dict[str, int]:
    """Of each index that enforces nothing. A connection is sure to have reported its own only once it has ended."""
    while execute(url, f"{_OTHERS} and backend_type = 'client backend'"):
        time.sleep(0.1)
    with connect(url, "bench") as conn:
        return dict(
            conn.execute("""
                select s.indexrelname, s.idx_scan from pg_stat_user_indexes s join pg_index i using (indexrelid)
                where s.schemaname = 'earnest_private' and not (i.indisunique or i.indisexclusion)""").fetchall()
        )


def unused(before: dict[str, int], after: dict[str, int]) -> list[str]:
    return sorted({name for name, count in after.items() if count == before[name]} - NAMED_BY_THE_SPECIFICATION)
