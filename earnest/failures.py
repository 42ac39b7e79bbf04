"""Puts a failure into words for the command line."""

import psycopg

from earnest.errors import EarnestError, read_refusal, reason

_WHO_MAY = (
    '"migrate" needs the role that owns Earnest, or the first time one with CREATE on the database. "api" needs a'
    ' member of earnest_api, "worker" of earnest_worker, and any other command of earnest_admin.'
)


def explain(error: Exception) -> str | None:
    """None for a bug, which keeps its traceback."""
    if isinstance(error, EarnestError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, UnicodeEncodeError):
        return f"An argument or a setting is not valid {error.encoding.upper()} text."
    if not isinstance(error, psycopg.Error):
        return None
    if refusal := read_refusal(error):
        return _with_hint(f"{refusal.message} ({refusal.name})", refusal.hint)
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        return _with_hint(f"PostgreSQL says: {error.diag.message_primary}", error.diag.message_hint or _WHO_MAY)
    if error.sqlstate:
        return _with_hint(f"PostgreSQL says: {error.diag.message_primary}", error.diag.message_hint)
    if isinstance(error, psycopg.OperationalError):
        cause = reason(error).removeprefix("connection failed: ").removeprefix("connection is bad: ")
        return f"Cannot reach the database: {cause}"
    return None


def _with_hint(message: str, hint: str | None) -> str:
    return f"{message}\nHint: {hint}" if hint else message
