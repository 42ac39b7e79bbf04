"""Failures that have a cause worth telling the user, as opposed to bugs."""

import json
import re
from dataclasses import dataclass

import psycopg

_CATALOGUED = re.compile(r"(\w+): (?:item (\d+): )?(.*)", re.DOTALL)


class EarnestError(Exception):
    """The command line prints this as one message, without a traceback, and exits with 1."""


class NotConfigured(EarnestError):
    """A feature needs a setting that is missing or wrong."""


class BadInput(EarnestError):
    """A secret that is refused before the database is asked, since the database must not see it."""


class Busy(EarnestError):
    """Asking again in a moment will do."""


@dataclass(frozen=True)
class Refusal:
    """An error from the catalogue, `earnest.errors`."""

    name: str
    message: str
    hint: str | None
    position: int | None
    """Which item of a batch was refused, counted from 1."""
    retry_after: int | None = None
    """In seconds, for a refusal that ends by itself."""


def reason(error: Exception) -> str:
    """One line, for a log. The server's detail may quote a user's data."""
    primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    return primary or str(error).partition("\n")[0]


def read_refusal(error: psycopg.Error) -> Refusal | None:
    """The catalogued error that the database raised, or None for any other."""
    match = _CATALOGUED.fullmatch(error.diag.message_primary or "")
    if not match or not (error.sqlstate or "").startswith("EA"):
        return None
    name, position, message = match.groups()
    retry_after = json.loads(error.diag.message_detail or "{}").get("retry_after")
    return Refusal(name, message, error.diag.message_hint, int(position) if position else None, retry_after)
