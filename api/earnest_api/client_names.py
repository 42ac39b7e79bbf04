"""What a client that is generated from /openapi.json calls its methods and models."""

import re

from earnest_api.operation import Operation
from earnest_api.routes import END_USER, Route

# By view, type or function, where the singular of its name would not say what one row is.
_ROWS = {
    "arrival_counts": "arrival_counts",
    "audit_log": "audit_entry",
    "box_odds": "prize_odds",
    "count_broadcast": "broadcast_count",
    "daily_users": "daily_users",
    "moment": "timeline_entry",
    "outbox": "message",
    "preview_task_cost": "task_cost",
    "preview_template": "template_preview",
    "progress": "task_progress",
    "reconcile": "ledger_problem",
    "review_queue": "withdrawal_review",
    "settings": "settings",
    "shown_odds": "shown_prize_odds",
    "sign_in": "signed_in_operator",
    "status": "status_item",
    "wallet_user_balances": "user_balance",
    "withdrawal_terms": "withdrawal_terms",
}
_ITEMS = {
    "check_payouts": "paid_payout",
    "grant_rewards": "grant",
    "record_arrivals": "sample",
    "review_withdrawals": "withdrawal_decision",
}


def method(route: Route) -> str:
    """The function's name. An end user's reads like claim_my_task or my_balances."""
    if route.scope != END_USER:
        return route.name
    words = re.sub(r"(shown|own|user)_|open_(?=task)", "", route.target).split("_")
    has_verb = words[0] == "get" or (route.method != "GET" and words[0] != "referral")
    words.insert(has_verb, "my")
    return "_".join(words)


def request(route: Route) -> str:
    """Of the body, or of each item in it."""
    return _title(_ITEMS[route.target] if route.batch else f"{method(route)}_request")


def row(operation: Operation) -> str:
    """Of the answer, or of each item in it."""
    entry = operation.entry
    if entry.writes and not entry.row_type:
        return _title(f"{entry.name}_result")
    source = entry.row_type or entry.name.removeprefix("get_")
    name = _ROWS.get(source) or re.sub(r"(?<=[hx])es$|s$", "", re.sub(r"ies$", "y", source))
    return _title(f"my_{name}" if operation.route.columns else name)


def _title(name: str) -> str:
    return name.title().replace("_", "")
