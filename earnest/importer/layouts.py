"""The kinds of file: the fields of each, and the function that takes its rows."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Field:
    form: Literal["id", "ref", "kind", "text", "time", "number"]
    """An id is checked for any sign of having been a number, and a ref only for having been rounded."""
    required: bool = True
    """The file must have its column."""
    filled: bool = True
    """No cell of that column may be empty."""


@dataclass(frozen=True)
class Layout:
    name: str
    noun: str
    call: str
    fields: dict[str, Field]


def _optional(form: Literal["ref", "text", "time", "number"]) -> Field:
    return Field(form, required=False, filled=False)


SAMPLES = Layout(
    "samples",
    "sample",
    "record_arrivals(%(items)s::jsonb, %(timezone)s)",
    {
        "user": Field("id"),
        "occurred_at": Field("time"),
        "kind": Field("kind"),
        "value": Field("number", required=False),
        "ref": _optional("ref"),
        "source": _optional("text"),
    },
)

PROGRAMME = (
    Layout(
        "users",
        "user",
        "import_users(%(items)s::jsonb, %(timezone)s)",
        {
            "user": Field("id"),
            "timezone": _optional("text"),
            "telegram_id": _optional("ref"),
            "joined_at": _optional("time"),
        },
    ),
    Layout(
        "balances",
        "balance",
        "import_balances(%(items)s::jsonb)",
        {"user": Field("id"), "currency": Field("text"), "amount": Field("number")},
    ),
    Layout(
        "codes",
        "code",
        "import_referral_codes(%(items)s::jsonb)",
        {"user": Field("id"), "code": Field("id", filled=False)},
    ),
    Layout(
        "referrals",
        "referral",
        "import_referrals(%(items)s::jsonb, %(timezone)s)",
        {
            "referee": Field("id"),
            "referrer": Field("id", filled=False),
            "status": _optional("text"),
            "referred_at": _optional("time"),
        },
    ),
    Layout(
        "completions",
        "completion",
        "import_completions(%(items)s::jsonb, %(timezone)s)",
        {"user": Field("id"), "task": Field("text"), "completed_at": _optional("time")},
    ),
    Layout(
        "streaks",
        "streak",
        "import_streaks(%(items)s::jsonb, %(timezone)s)",
        {
            "user": Field("id"),
            "task": Field("text"),
            "current": Field("number"),
            "longest": _optional("number"),
            "last_day": Field("time", filled=False),
        },
    ),
)
"""In the order of loading: each may depend on those before it."""
