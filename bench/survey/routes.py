"""Every route of the running application, over a connection that is kept alive."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from http.client import HTTPConnection
from select import select
from urllib.parse import quote, urlencode
from uuid import uuid4

from falcon.inspect import inspect_routes

from bench.survey import in_sql, outside
from bench.survey.case import Case
from bench.survey.installation import Installation, Values
from bench.survey.work import Timing, Work, rows_done, timed
from earnest import operators, signatures
from earnest.bot import Bot
from earnest.catalog import Entry, Error
from earnest.errors import EarnestError
from earnest.pool import Database
from earnest_api.app import create_app
from earnest_api.operation import Operation
from earnest_api.routes import ROUTES, TELEGRAM_WEBHOOK

PASSWORD = "only for the benchmark"

_MOST_OF_AN_EXPORT = 32_000
"""Bytes. An export is its pages, one after another, so one of a million users is timed to the end of its first."""

LEFT_OUT = dict.fromkeys(
    ("GET /console", "POST /console", "GET /console/{page}", "POST /console/{page}"),
    "`./run bench console` times each page, and a form makes the same call as its route",
)


def served(url: str, entries: dict[str, Entry], errors: dict[str, Error]) -> list[str]:
    """As the application's router has them, so those outside the route table too."""
    with closing(Database(url, "bench", 2)) as database:
        routes = inspect_routes(create_app(database, None, entries, errors, None, []))
    return [f"{method.method} {route.path}" for route in routes for method in route.methods if not method.internal]


def requests(name: str, entries: dict[str, Entry]) -> Iterator[Work]:
    if name in _OTHERS:
        arrange, call = _OTHERS[name]
        yield Work("route", name, Case(arrange), partial(call, name), writes=name.startswith("POST"))
    for route in (route for route in ROUTES if f"{route.method} {route.path}" == name):
        entry = entries[route.target]
        for variant, case in in_sql.cases_of(entry).items():
            # A route that hides an argument has no use for the variant that is about it.
            if not any(f"as {hidden}" in case.arrange for hidden in route.hidden):
                call = partial(_request, Operation(route, entry))
                yield Work("route", name + variant, case, call, entry.writes, in_sql.defaults_of(entry))


def send(
    http: HTTPConnection, name: str, body: object = None, headers: dict[str, str] | None = None
) -> tuple[float, bytes]:
    method, path = name.split()
    data = None if body is None else json.dumps(body).encode()
    # The server closes a connection that has been idle for long.
    if http.sock and select([http.sock], [], [], 0)[0]:
        http.close()

    def exchange() -> tuple[int, bytes]:
        http.request(method, path, data, headers or {})
        response = http.getresponse()
        return response.status, response.read(_MOST_OF_AN_EXPORT if ".csv" in path else None)

    seconds, (status, answer) = timed(exchange)
    if len(answer) == _MOST_OF_AN_EXPORT:
        http.close()
    if status != 200:
        raise EarnestError(f"it was answered with {status}: {answer.decode()}")
    return seconds, answer


def _request(operation: Operation, site: Installation, values: Values) -> Timing:
    route = operation.route
    path = route.path.format_map({name: quote(str(values[f.name]), "") for name, f in operation.path.items()})
    query, body = (
        {f.name: values[f.name] for f in part if f.name in values} for part in (operation.query, operation.body)
    )
    if operation.caller:
        bearer = site.run("select token from create_user_token(:user)", {"user": values[operation.caller.name]})
    else:
        bearer = values.get("bearer", site.api_key)
    headers = {"Authorization": f"Bearer {bearer}"} | ({"Idempotency-Key": uuid4().hex} if operation.needs_key else {})
    seconds, answer = send(
        site.http,
        f"{route.method} {path}?{urlencode(query)}".removesuffix("?"),
        values[operation.batch.name] if operation.batch else body or None,
        headers,
    )
    if route.is_csv:
        return Timing(seconds, answer.count(b"\n") - 1)
    document = json.loads(answer)
    rows = document["items"] if operation.entry.returns_rows else [document]
    return Timing(seconds, rows_done(rows, values, operation.entry.writes))


def _plain(name: str, site: Installation, values: Values) -> Timing:
    return Timing(send(site.http, name, values or None, {"Authorization": f"Bearer {site.api_key}"})[0])


def _update(name: str, site: Installation, values: Values) -> Timing:
    headers = {"X-Telegram-Bot-Api-Secret-Token": Bot(outside.BOT_TOKEN).webhook_secret}
    seconds, answer = send(site.http, name, values["update"], headers)
    return Timing(seconds, int(json.loads(answer)["stored"]))


def _callback(name: str, site: Installation, values: Values) -> Timing:
    secrets = signatures.open_secrets(*site.run("select payer_secrets()"))
    headers = signatures.signed_headers(secrets, values["id"], json.dumps(values).encode())
    return Timing(send(site.http, name, values, headers)[0])


def _enroll(name: str, site: Installation, values: Values) -> Timing:
    """Comes as far as `name` on the way from an invitation to a sign-in."""
    accepted = json.loads(send(site.http, "POST /v1/invitations/accept", values)[1])
    proof = {"password": PASSWORD, "code": operators.code_at(accepted["totp_secret"], datetime.now(UTC))}
    seconds, _ = send(site.http, "POST /v1/enrollments", proof | {"enrollment": accepted["enrollment"]})
    if name != "POST /v1/enrollments":
        site.run("update earnest_private.operators set last_totp_step = 0 where name = :operator", accepted)
        seconds, _ = send(site.http, name, proof | {"operator": accepted["operator"]})
    return Timing(seconds)


_INVITATION = "select invitation from invite_operator(:key, 'viewer')"
_OTHERS: dict[str, tuple[str, Callable[[str, Installation, Values], Timing]]] = {
    **dict.fromkeys(("GET /healthz", "HEAD /healthz", "GET /openapi.json", "GET /metrics"), ("", _plain)),
    f"POST {TELEGRAM_WEBHOOK}": ("select telegram_update(:user, :n) as update", _update),
    "POST /v1/payouts/callback": ("select sent(:user, :key) as id, 'paid' as status", _callback),
    "POST /v1/invitations/accept": (_INVITATION, _plain),
    "POST /v1/enrollments": (_INVITATION, _enroll),
    "POST /v1/sign-in": (_INVITATION, _enroll),
}
"""Those that are not in the route table."""
