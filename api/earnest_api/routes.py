"""The route table. What each route takes and answers comes from its function or view."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Route:
    method: Literal["GET", "PUT", "POST", "DELETE"]
    path: str
    """`{user}` fills the function's first argument, and any other placeholder the argument of its name."""
    target: str
    scope: str
    cursor: str | None = None
    """Of a paged list: the column whose last value asks for the next page."""
    batch: dict[str, str] | None = None
    """Where the body is an array, passed whole as the first argument: its items' fields, for OpenAPI."""
    needs_key: bool = False
    """Moves money, though its function takes no idempotency key."""


_SAMPLE = {
    "user": "text",
    "kind": "text",
    "occurred_at": "text",
    "value?": "numeric",
    "ref?": "text",
    "source?": "text",
}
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

ROUTES = (
    Route("GET", "/v1/users", "list_users", "read", cursor="user_ref"),
    Route("GET", "/v1/users/{user}", "get_user", "read"),
    Route("PUT", "/v1/users/{user}", "upsert_user", "users"),
    Route("DELETE", "/v1/users/{user}", "erase_user", "users"),
    Route("PUT", "/v1/users/{user}/suspension", "suspend_user", "users"),
    Route("DELETE", "/v1/users/{user}/suspension", "unsuspend_user", "users"),
    Route("GET", "/v1/currencies", "currencies", "read"),
    Route("POST", "/v1/currencies", "create_currency", "admin"),
    Route("GET", "/v1/currencies/{currency}/accounts", "system_balances", "read"),
    Route("GET", "/v1/users/{user}/balances", "balances", "read"),
    Route("GET", "/v1/users/{user}/balances/{currency}", "balance", "read"),
    Route("GET", "/v1/users/{user}/statement", "statement", "read", cursor="id"),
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
    Route("POST", "/v1/arrivals", "record_arrivals", "arrivals", batch=_SAMPLE),
    Route("GET", "/v1/sample-kinds", "sample_kinds", "read"),
    Route("PUT", "/v1/sample-kinds/{kind}", "set_sample_kind", "admin"),
    Route("GET", "/v1/users/{user}/samples/{kind}", "list_samples", "read", cursor="cursor"),
    Route("GET", "/v1/users/{user}/samples/{kind}/totals", "daily_totals", "read"),
    Route("POST", "/v1/users/{user}/samples/{kind}/retractions", "retract_sample", "arrivals"),
    Route("GET", "/v1/users/{user}/just-in", "just_in", "read"),
    Route("GET", "/v1/tasks", "list_tasks", "read", cursor="task"),
    Route("POST", "/v1/tasks", "create_task", "admin"),
    Route("GET", "/v1/users/{user}/tasks", "user_tasks", "read", cursor="task"),
    Route("GET", "/v1/users/{user}/tasks/{task}", "task_progress", "read"),
    Route("POST", "/v1/users/{user}/tasks/{task}/claims", "claim_task", "claims"),
    Route("GET", "/v1/status", "status", "admin"),
    Route("GET", "/v1/reconciliation", "reconcile", "admin"),
    Route("POST", "/v1/set-aside/retry", "retry_set_aside", "admin"),
)
