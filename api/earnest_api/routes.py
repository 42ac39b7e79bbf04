"""The route table. What each route takes and answers comes from its function or view."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Route:
    method: Literal["GET", "PUT", "POST", "DELETE"]
    path: str
    """`{user}` fills the function's first argument, and any other placeholder the argument of its name."""
    target: str
    scope: str
    """Of an API key, or NETWORK, or END_USER: then the function's first argument is whoever is calling."""
    cursor: str | None = None
    """Of a paged list: the column whose last value asks for the next page."""
    batch: dict[str, str] | None = None
    """Where the body is an array, passed whole as the first argument: its items' fields, for OpenAPI."""
    needs_key: bool = False
    """Moves money, though its function takes no idempotency key."""
    whole_body: bool = False
    """The body is an object, passed whole as the first argument."""
    columns: tuple[str, ...] | None = None
    """The only ones that the caller may see."""
    hidden: tuple[str, ...] = ()
    """Arguments that the caller may not give."""
    forgets: bool = False
    """The request or the answer is a secret, or names many users, so neither is kept for a repeat."""
    replica: Literal["current", "recent"] | None = None
    """A replica may answer: if it has all that the primary had committed, or all but the last 5 seconds."""

    @property
    def is_csv(self) -> bool:
        return self.path.endswith(".csv")

    @property
    def name(self) -> str:
        return ("my_" if self.scope == END_USER else "") + self.target + ("_csv" if self.is_csv else "")


END_USER = "end user"
NETWORK = "postback secret"
"""An ad network, which can only be given a URL. The function checks the query's secret, by its hash."""
TELEGRAM_WEBHOOK = "/v1/telegram/webhook"
"""Not in the table: Telegram proves itself with a header of its own."""


_USERS = (
    Route("GET", "/v1/users", "list_users", "read", cursor="user_ref"),
    Route("GET", "/v1/user-search", "find_users", "read"),
    Route("GET", "/v1/users/{user}", "get_user", "read"),
    Route("GET", "/v1/users/{user}/timeline", "user_timeline", "read", cursor="cursor"),
    Route("PUT", "/v1/users/{user}", "upsert_user", "users"),
    Route("DELETE", "/v1/users/{user}", "erase_user", "users"),
    Route("PUT", "/v1/users/{user}/telegram-id", "move_telegram_id", "users"),
    Route("PUT", "/v1/users/{user}/suspension", "suspend_user", "users"),
    Route("DELETE", "/v1/users/{user}/suspension", "unsuspend_user", "users"),
    Route("PUT", "/v1/users/{user}/preferences", "set_preferences", "users"),
    Route("POST", "/v1/users/{user}/tokens", "create_user_token", "users", forgets=True),
)

_GRANT = {
    "user": "text",
    "currency": "text",
    "amount": "numeric",
    "idempotency_key": "text",
    "pending?": "boolean",
    "reason?": "text",
    "reference?": "text",
    "memo?": "text",
    "metadata?": "jsonb",
    "post_at?": "timestamp with time zone",
    "void_at?": "timestamp with time zone",
}
_LEDGER = (
    Route("GET", "/v1/currencies", "currencies", "read"),
    Route("POST", "/v1/currencies", "create_currency", "admin"),
    Route("GET", "/v1/currencies/{currency}/accounts", "system_balances", "read"),
    Route("GET", "/v1/users/{user}/balances", "balances", "read"),
    Route("GET", "/v1/users/{user}/balances/{currency}", "balance", "read"),
    Route("GET", "/v1/users/{user}/statement", "statement", "read", cursor="id", replica="current"),
    Route("GET", "/v1/users/{user}/pending", "pending_transactions", "read", cursor="id"),
    Route("POST", "/v1/users/{user}/grants", "grant_reward", "postings"),
    Route("POST", "/v1/users/{user}/spends", "spend", "postings"),
    Route("POST", "/v1/users/{user}/transfers", "transfer", "postings"),
    Route("POST", "/v1/users/{user}/opening-balances", "record_opening_balance", "postings"),
    Route("POST", "/v1/grants", "grant_rewards", "postings", batch=_GRANT),
    Route("GET", "/v1/transactions", "find_transactions", "read", cursor="id"),
    Route("GET", "/v1/transactions/{id}", "get_transaction", "read"),
    Route("POST", "/v1/transactions/{id}/post", "post_pending", "postings", needs_key=True),
    Route("POST", "/v1/transactions/{id}/void", "void_pending", "postings", needs_key=True),
    Route("POST", "/v1/transactions/{id}/refunds", "refund", "postings"),
    Route("POST", "/v1/transactions/{id}/reversal", "reverse_transaction", "postings"),
)

_SAMPLE = {
    "user": "text",
    "kind": "text",
    "occurred_at": "text",
    "value?": "numeric",
    "ref?": "text",
    "source?": "text",
}
_ARRIVALS = (
    Route("POST", "/v1/arrivals", "record_arrivals", "arrivals", batch=_SAMPLE),
    Route("GET", "/v1/sample-kinds", "sample_kinds", "read"),
    Route("PUT", "/v1/sample-kinds/{kind}", "set_sample_kind", "admin"),
    Route("GET", "/v1/users/{user}/samples/{kind}", "list_samples", "read", cursor="cursor"),
    Route("GET", "/v1/users/{user}/samples/{kind}/totals", "daily_totals", "read"),
    Route("POST", "/v1/users/{user}/samples/{kind}/retractions", "retract_sample", "arrivals"),
    Route("GET", "/v1/users/{user}/just-in", "just_in", "read"),
)

_TASKS = (
    Route("GET", "/v1/tasks", "list_tasks", "read", cursor="task"),
    Route("POST", "/v1/tasks", "create_task", "admin"),
    Route("GET", "/v1/users/{user}/tasks", "user_tasks", "read", cursor="task"),
    Route("GET", "/v1/users/{user}/tasks/{task}", "task_progress", "read"),
    Route("POST", "/v1/users/{user}/tasks/{task}/claims", "claim_task", "claims"),
    Route("POST", "/v1/users/{user}/tasks/{task}/attempts", "start_task", "claims"),
    Route("GET", "/v1/tasks/{task}", "get_task", "read"),
    Route("PUT", "/v1/tasks/{task}", "update_task", "admin"),
    Route("POST", "/v1/tasks/{task}/pause", "pause_task", "admin"),
    Route("POST", "/v1/tasks/{task}/resume", "resume_task", "admin"),
    Route("POST", "/v1/tasks/{task}/archive", "archive_task", "admin"),
    Route("GET", "/v1/task-cost", "preview_task_cost", "admin"),
    Route("GET", "/v1/postbacks/{task}", "record_postback", NETWORK),
    Route("GET", "/v1/attempts/{id}", "get_attempt", "read"),
    Route("GET", "/v1/proofs", "list_proofs", "reviews", cursor="id"),
    Route("POST", "/v1/attempts/{id}/approve", "approve_proof", "reviews", needs_key=True),
    Route("POST", "/v1/attempts/{id}/reject", "reject_proof", "reviews"),
    Route("POST", "/v1/transactions/{id}/clawback", "claw_back", "reviews", needs_key=True),
    Route("GET", "/v1/users/{user}/streaks", "streaks", "read"),
    Route("POST", "/v1/users/{user}/streaks/{task}/freezes", "grant_streak_freezes", "claims"),
)

_REFERRALS = (
    Route("GET", "/v1/referral-policy", "get_referral_policy", "read"),
    Route("PUT", "/v1/referral-policy", "set_referral_policy", "admin"),
    Route("PUT", "/v1/users/{user}/referral-code", "referral_code", "users"),
    Route("POST", "/v1/users/{user}/referral-code/rotate", "rotate_referral_code", "users"),
    Route("GET", "/v1/users/{user}/referral", "get_referral", "read"),
    Route("PUT", "/v1/users/{user}/referral", "attach_referral", "users"),
    Route("POST", "/v1/users/{user}/referral/activate", "activate_referral", "claims", needs_key=True),
    Route("GET", "/v1/users/{user}/referrals", "list_referrals", "read", cursor="id"),
    Route("GET", "/v1/users/{user}/referral-summary", "referral_summary", "read"),
    Route("GET", "/v1/held-referrals", "list_held_referrals", "reviews", cursor="id"),
    Route("POST", "/v1/referrals/{id}/approve", "approve_referral", "reviews", needs_key=True),
    Route("POST", "/v1/referrals/{id}/reject", "reject_referral", "reviews", needs_key=True),
)

_BOXES = (
    Route("GET", "/v1/boxes", "boxes", "read"),
    Route("POST", "/v1/boxes", "create_box", "admin"),
    Route("POST", "/v1/boxes/{box}/close", "close_box", "admin"),
    Route("GET", "/v1/boxes/{box}/odds", "box_odds", "read"),
    Route("GET", "/v1/users/{user}/box", "user_box", "read"),
    Route("POST", "/v1/users/{user}/boxes/{box}/openings", "open_box", "claims"),
)

_REVIEW = {"id": "uuid", "version": "integer", "decision": "text", "reason?": "text"}
_WITHDRAWALS = (
    Route("GET", "/v1/withdrawal-policies", "withdrawal_policies", "read"),
    Route("PUT", "/v1/withdrawal-policies/{currency}", "set_withdrawal_policy", "admin"),
    Route("DELETE", "/v1/withdrawal-policies/{currency}", "remove_withdrawal_policy", "admin"),
    Route("GET", "/v1/users/{user}/withdrawal-terms", "withdrawal_terms", "read"),
    Route("GET", "/v1/users/{user}/destination", "get_destination", "read"),
    Route("PUT", "/v1/users/{user}/destination", "save_destination", "postings", forgets=True),
    Route("DELETE", "/v1/users/{user}/destination", "forget_destination", "postings"),
    Route("POST", "/v1/users/{user}/withdrawal-quotes", "quote_withdrawal", "postings"),
    Route("POST", "/v1/users/{user}/withdrawals", "request_withdrawal", "postings"),
    Route("GET", "/v1/users/{user}/withdrawals", "user_withdrawals", "read", cursor="id"),
    Route("GET", "/v1/withdrawals", "list_withdrawals", "read", cursor="id"),
    Route("GET", "/v1/withdrawals/{id}", "get_withdrawal", "read"),
    Route("POST", "/v1/withdrawals/{id}/cancel", "cancel_withdrawal", "postings", needs_key=True),
    Route("GET", "/v1/withdrawal-reviews", "review_queue", "reviews", cursor="id"),
    Route("POST", "/v1/withdrawal-reviews", "review_withdrawals", "reviews", batch=_REVIEW, needs_key=True),
    Route("POST", "/v1/withdrawals/{id}/approve", "approve_withdrawal", "reviews", needs_key=True),
    Route("POST", "/v1/withdrawals/{id}/reject", "reject_withdrawal", "reviews", needs_key=True),
)

_PAID = {"id": "uuid", "asset?": "text", "amount?": "numeric", "reference?": "text"}
_PAYOUTS = (
    Route("GET", "/v1/payout-providers", "payout_providers", "read"),
    Route("POST", "/v1/payout-providers/{provider}/resume", "resume_payouts", "payouts"),
    Route("POST", "/v1/payout-providers/{provider}/check", "check_payouts", "payouts", batch=_PAID, forgets=True),
    Route("PUT", "/v1/payer", "set_payer", "admin"),
    Route("POST", "/v1/withdrawals/{id}/payout", "mark_payout", "payouts", needs_key=True),
    Route("GET", "/v1/payout-batches", "list_payout_batches", "read", cursor="batch"),
    Route("POST", "/v1/payout-batches", "create_payout_batch", "payouts", needs_key=True),
    Route("GET", "/v1/payout-batches/{batch}/lines", "payout_batch_lines", "payouts", forgets=True),
    Route("GET", "/v1/payout-batches/{batch}/lines.csv", "payout_batch_lines", "payouts", forgets=True),
    Route("POST", "/v1/payout-batches/{batch}/outcome", "mark_payout_batch", "payouts", needs_key=True),
    Route("GET", "/v1/contradictions", "list_contradictions", "read", cursor="id"),
    Route("POST", "/v1/contradictions/{id}/resolve", "resolve_contradiction", "payouts"),
)

_OPERATORS = (
    Route("GET", "/v1/sign-in", "get_sign_in", "read"),
    Route("DELETE", "/v1/sign-in", "sign_out", "read"),
    Route("GET", "/v1/operators", "operators", "admin"),
    Route("POST", "/v1/invitations", "invite_operator", "admin", forgets=True),
    Route("PUT", "/v1/operators/{operator}/role", "set_operator_role", "admin"),
    Route("DELETE", "/v1/operators/{operator}", "disable_operator", "admin"),
    Route("POST", "/v1/users/{user}/corrections", "request_correction", "reviews"),
    Route("GET", "/v1/corrections", "list_corrections", "read", cursor="id"),
    Route("GET", "/v1/corrections/{id}", "get_correction", "read"),
    Route("POST", "/v1/corrections/{id}/approve", "approve_correction", "reviews", needs_key=True),
    Route("POST", "/v1/corrections/{id}/reject", "reject_correction", "reviews"),
    Route("GET", "/v1/keys", "list_keys", "admin"),
    Route("POST", "/v1/keys", "add_key", "admin", forgets=True),
    Route("DELETE", "/v1/keys/{name}", "remove_key", "admin"),
    Route("GET", "/v1/audit-log", "list_audit_log", "admin", cursor="id"),
)

_LEADERBOARDS = (
    Route("GET", "/v1/leaderboards", "leaderboards", "read"),
    Route("POST", "/v1/leaderboards", "create_leaderboard", "admin"),
    Route("PUT", "/v1/leaderboards/{board}", "update_leaderboard", "admin"),
    Route("POST", "/v1/leaderboards/{board}/refresh", "refresh_leaderboard", "admin"),
    Route("POST", "/v1/leaderboards/{board}/archive", "archive_leaderboard", "admin"),
    Route("GET", "/v1/leaderboards/{board}", "leaderboard", "read", cursor="rank", replica="recent"),
    Route("GET", "/v1/users/{user}/leaderboards/{board}", "leaderboard_rank", "read", replica="recent"),
    Route("GET", "/v1/users/{user}/leaderboards/{board}/around", "leaderboard_around", "read", replica="recent"),
)

_REPORTS = (
    Route("GET", "/v1/reports/money", "money_by_day", "read", replica="recent"),
    Route("GET", "/v1/reports/sources", "issued_by_source", "read", replica="recent"),
    Route("GET", "/v1/reports/users", "users_by_day", "read", replica="recent"),
    Route("GET", "/v1/reports/tasks", "task_funnel", "read", replica="recent"),
    Route("GET", "/v1/reports/referrals", "referral_funnel", "read", replica="recent"),
    Route("GET", "/v1/reports/period", "period_report", "read", cursor="cursor", replica="recent"),
)
_ANALYTICS = (
    *_REPORTS,
    *(replace(report, path=f"{report.path}.csv") for report in _REPORTS),
    Route("POST", "/v1/rollups/rerun", "rerun_rollups", "admin"),
)

_PROFILE = ("user_ref", "display_name", "language", "timezone", "muted", "quiet_from", "quiet_until", "joined_at")
_OWN_REACTION = ("id", "user_ref", "kind", "local_date", "occurred_at", "arrived_at", "sealed_line")
_OWN_ATTEMPT = ("id", "task", "state", "url", "started_at", "ready_at", "expires_at", "reason", "transaction_id")
_OWN_LINE = ("id", "kind", "state", "currency", "amount", "balance", "posted_at", "reason")
_OWN_WITHDRAWAL = (
    *("id", "status", "currency", "amount", "fee", "asset", "payout_amount", "destination", "reason", "reference"),
    *("requested_at", "finished_at"),
)
_END_USERS = (
    Route("GET", "/v1/me", "get_user", END_USER, columns=_PROFILE),
    Route("PUT", "/v1/me", "set_preferences", END_USER, columns=_PROFILE),
    Route("GET", "/v1/me/balances", "balances", END_USER),
    Route(
        "GET",
        "/v1/me/statement",
        "statement",
        END_USER,
        cursor="id",
        columns=_OWN_LINE,
        hidden=("reference",),
        replica="current",
    ),
    Route("GET", "/v1/me/tasks", "shown_tasks", END_USER, cursor="task"),
    Route("POST", "/v1/me/tasks/{task}/claims", "claim_open_task", END_USER),
    Route("POST", "/v1/me/tasks/{task}/attempts", "start_open_task", END_USER, columns=_OWN_ATTEMPT),
    Route("GET", "/v1/me/attempts/{id}", "own_attempt", END_USER, columns=_OWN_ATTEMPT),
    Route("GET", "/v1/me/streaks", "shown_streaks", END_USER),
    Route("PUT", "/v1/me/referral-code", "referral_code", END_USER),
    Route("POST", "/v1/me/referral-code/rotate", "rotate_referral_code", END_USER),
    Route("PUT", "/v1/me/referral", "attach_referral", END_USER, columns=("status", "created_at")),
    Route("GET", "/v1/me/referral-summary", "referral_summary", END_USER),
    Route("GET", "/v1/me/box", "user_box", END_USER),
    Route("GET", "/v1/me/boxes/{box}/odds", "shown_odds", END_USER),
    Route("POST", "/v1/me/boxes/{box}/openings", "open_box", END_USER),
    Route("GET", "/v1/me/withdrawal-terms", "withdrawal_terms", END_USER),
    Route("GET", "/v1/me/destination", "get_destination", END_USER),
    Route("PUT", "/v1/me/destination", "save_destination", END_USER),
    Route("DELETE", "/v1/me/destination", "forget_destination", END_USER),
    Route("POST", "/v1/me/withdrawal-quotes", "quote_withdrawal", END_USER),
    Route("POST", "/v1/me/withdrawals", "request_withdrawal", END_USER),
    Route("GET", "/v1/me/withdrawals", "user_withdrawals", END_USER, cursor="id", columns=_OWN_WITHDRAWAL),
    Route("POST", "/v1/me/withdrawals/{id}/cancel", "cancel_own_withdrawal", END_USER, columns=_OWN_WITHDRAWAL),
    Route("GET", "/v1/me/leaderboards", "shown_leaderboards", END_USER, replica="recent"),
    Route("GET", "/v1/me/leaderboards/{board}", "shown_ranks", END_USER, replica="recent"),
    Route("GET", "/v1/me/samples/{kind}/totals", "daily_totals", END_USER),
    Route("GET", "/v1/me/just-in", "just_in", END_USER, columns=_OWN_REACTION),
)

_EVENTS = (
    Route("GET", "/v1/feed", "posting_feed", "read", cursor="cursor"),
    Route("GET", "/v1/event-types", "event_types", "read"),
    Route("GET", "/v1/webhooks", "webhooks", "admin"),
    Route("POST", "/v1/webhooks", "create_webhook", "admin"),
    Route("PUT", "/v1/webhooks/{webhook}", "update_webhook", "admin"),
    Route("DELETE", "/v1/webhooks/{webhook}", "delete_webhook", "admin"),
    Route("POST", "/v1/webhooks/{webhook}/secrets", "rotate_webhook_secret", "admin"),
)

_MESSAGES = (
    Route("POST", "/v1/users/{user}/messages", "send_message", "messages"),
    Route("POST", "/v1/telegram/updates", "record_telegram_update", "telegram", whole_body=True, forgets=True),
    Route("GET", "/v1/messages/{id}", "get_message", "read"),
    Route("POST", "/v1/messages/{id}/retry", "retry_message", "admin"),
    Route("POST", "/v1/outbox/discard", "discard_messages", "admin"),
    Route("GET", "/v1/dead-messages", "list_dead_messages", "admin", cursor="id"),
    Route("POST", "/v1/dead-messages/retry", "retry_dead_messages", "admin"),
    Route("GET", "/v1/templates", "templates", "admin"),
    Route("PUT", "/v1/templates/{template}", "save_template", "admin"),
    Route("GET", "/v1/templates/{template}/versions", "template_history", "admin"),
    Route("POST", "/v1/templates/{template}/preview", "preview_template", "admin"),
    Route("POST", "/v1/templates/{template}/rollback", "roll_back_template", "admin"),
    Route("GET", "/v1/reminders", "reminders", "admin"),
    Route("POST", "/v1/reminders", "create_reminder", "admin"),
    Route("DELETE", "/v1/reminders/{reminder}", "stop_reminder", "admin"),
    Route("GET", "/v1/broadcasts", "list_broadcasts", "admin", cursor="broadcast"),
    Route("POST", "/v1/broadcasts", "create_broadcast", "admin"),
    Route("GET", "/v1/broadcasts/{broadcast}", "get_broadcast", "admin"),
    Route("GET", "/v1/broadcasts/{broadcast}/count", "count_broadcast", "admin"),
    Route("POST", "/v1/broadcasts/{broadcast}/test", "test_broadcast", "admin"),
    Route("POST", "/v1/broadcasts/{broadcast}/start", "start_broadcast", "admin"),
    Route("POST", "/v1/broadcasts/{broadcast}/pause", "pause_broadcast", "admin"),
    Route("POST", "/v1/broadcasts/{broadcast}/resume", "resume_broadcast", "admin"),
    Route("POST", "/v1/broadcasts/{broadcast}/cancel", "cancel_broadcast", "admin"),
)

_RUNNING = (
    Route("GET", "/v1/settings", "get_settings", "admin"),
    Route("PUT", "/v1/settings", "configure", "admin"),
    Route("GET", "/v1/status", "status", "admin"),
    Route("GET", "/v1/reconciliation", "reconcile", "admin"),
    Route("POST", "/v1/reconciliation", "run_reconciliation", "admin"),
    Route("GET", "/v1/overview", "overview", "read"),
    Route("GET", "/v1/queues", "queues", "read"),
    Route("POST", "/v1/set-aside/retry", "retry_set_aside", "admin"),
)

TOPICS = {
    "users": _USERS,
    "ledger": _LEDGER,
    "arrivals": _ARRIVALS,
    "tasks": _TASKS,
    "referrals": _REFERRALS,
    "boxes": _BOXES,
    "withdrawals": _WITHDRAWALS,
    "payouts": _PAYOUTS,
    "operators": _OPERATORS,
    "leaderboards": _LEADERBOARDS,
    "analytics": _ANALYTICS,
    "end_users": _END_USERS,
    "events": _EVENTS,
    "messages": _MESSAGES,
    "running": _RUNNING,
}
ROUTES = tuple(route for routes in TOPICS.values() for route in routes)
