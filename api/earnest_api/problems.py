"""Every failure, as an RFC 9457 problem that names an error of the catalogue."""

import logging
from dataclasses import dataclass
from http import HTTPStatus

import falcon
import msgspec
import psycopg
from psycopg.errors import ProgramLimitExceeded, StatementTooComplex

from earnest.catalog import Error
from earnest.errors import BadInput, Busy, NotConfigured, read_refusal, reason

_log = logging.getLogger("earnest.api")


@dataclass
class Problem(Exception):
    name: str
    detail: str | None = None
    hint: str | None = None
    position: int | None = None
    retry_after: int | None = None


def as_problem(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, NotConfigured):
        return Problem("not_configured", str(error))
    if isinstance(error, BadInput):
        return Problem("invalid_argument", str(error))
    if isinstance(error, Busy):
        return Problem("database_unavailable", str(error), "Try again in a moment.")
    if isinstance(error, falcon.HTTPRouteNotFound):
        return Problem("unknown_route")
    if isinstance(error, falcon.HTTPMethodNotAllowed):
        return Problem("method_not_allowed")
    if isinstance(error, falcon.HTTPBadRequest):
        return Problem("malformed_request", error.description)
    if isinstance(error, psycopg.Error) and (refusal := read_refusal(error)):
        return Problem(refusal.name, refusal.message, refusal.hint, refusal.position, refusal.retry_after)
    if isinstance(error, psycopg.DataError):
        # Valid JSON that PostgreSQL cannot hold, such as a NUL or an exponent of a million.
        return Problem("invalid_argument", reason(error))
    if isinstance(error, ProgramLimitExceeded | StatementTooComplex):
        # psycopg counts these as operational, but no retry would get past them.
        return Problem("limit_exceeded", error.diag.message_primary)
    # A server in recovery is what an old primary is after a failover.
    if isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction):
        _log.warning("The database is unavailable: %s", reason(error))
        return Problem("database_unavailable")
    _log.error("A request failed", exc_info=error)
    return Problem("internal_error")


def answer_with(resp: falcon.Response, problem: Problem, error: Error) -> None:
    resp.status = error.http_status
    resp.content_type = "application/problem+json"
    if error.http_status == HTTPStatus.UNAUTHORIZED:
        resp.set_header("WWW-Authenticate", "Bearer")
    elif error.http_status == HTTPStatus.SERVICE_UNAVAILABLE:
        resp.retry_after = 1
    elif problem.retry_after:
        resp.retry_after = problem.retry_after
    resp.data = encode(problem, error)


def encode(problem: Problem, error: Error) -> bytes:
    body = {
        "type": f"urn:earnest:error:{error.name}",
        "title": error.name.replace("_", " ").capitalize(),
        "status": error.http_status,
        "code": error.name,
        "detail": problem.detail or error.message,
        "hint": problem.hint or error.hint,
    }
    return msgspec.json.encode(body | ({"item": problem.position} if problem.position else {}))
