"""The Falcon application: read the request, run one statement, answer."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import falcon
import msgspec
import psycopg
from psycopg.errors import ProgramLimitExceeded, StatementTooComplex

from earnest.catalog import Entry, Error
from earnest_api.arguments import read_arguments, read_body, read_idempotency_key
from earnest_api.database import Database
from earnest_api.openapi import describe
from earnest_api.operation import Operation
from earnest_api.problems import Problem, answer_with, as_problem
from earnest_api.routes import ROUTES


class _Request(falcon.Request):
    """Routes on the path as it was sent: WSGI's is decoded, and would split a name at its %2F."""

    def __init__(self, env: dict[str, Any], options: falcon.RequestOptions | None = None) -> None:
        super().__init__(env, options)
        target = env["RAW_URI"].partition("?")[0]
        self.path = target if target.startswith("/") else urlsplit(target).path


def create_app(database: Database, entries: dict[str, Entry], errors: dict[str, Error]) -> falcon.App[Any, Any]:
    operations = [Operation(route, entries[route.target]) for route in ROUTES]
    openapi = msgspec.json.encode(describe(operations, errors))

    def on_health(req: falcon.Request, resp: falcon.Response) -> None:
        resp.text = database.answer(b"""select '{"status":"ok"}'""")

    def on_openapi(req: falcon.Request, resp: falcon.Response) -> None:
        resp.data = openapi

    def on_error(req: falcon.Request, resp: falcon.Response, error: Exception, params: dict[str, Any]) -> None:
        if isinstance(error, falcon.HTTPError) and error.headers:
            resp.set_headers(error.headers)
        problem = as_problem(error)
        # An error that a newer installation raises is not in the catalogue that this process read.
        answer_with(resp, problem, errors.get(problem.name, errors["internal_error"]))

    responders: dict[str, dict[str, Callable[..., None]]] = defaultdict(dict)
    responders["/healthz"] |= {"on_get": on_health, "on_head": on_health}
    responders["/openapi.json"]["on_get"] = on_openapi
    for operation in operations:
        responders[operation.route.path][f"on_{operation.route.method.lower()}"] = partial(
            _respond, database, operation
        )

    app = falcon.App(request_type=_Request)
    app.add_error_handler((Exception, falcon.HTTPError), on_error)
    for path, methods in responders.items():
        app.add_route(path, SimpleNamespace(**methods))
    return app


def _respond(database: Database, operation: Operation, req: falcon.Request, resp: falcon.Response, **path: str) -> None:
    scheme, _, api_key = req.env.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Problem("unauthorized")
    key_digest = hashlib.sha256(api_key.strip().encode("latin-1")).digest()

    try:
        resp.text = _call(database, operation, key_digest, req, path)
    except Problem:
        # Whoever may not make the request hears that first, and not what else was wrong with it.
        database.answer(b"select earnest.authorize($1, $2)", [key_digest, operation.route.scope])
        raise


def _call(
    database: Database, operation: Operation, key_digest: bytes, req: falcon.Request, path: dict[str, str]
) -> str:
    key = read_idempotency_key(req, operation)
    body = read_body(req)
    arguments = read_arguments(operation, path, req.query_string, body)
    if operation.takes_key:
        arguments["idempotency_key"] = key

    parameters = [key_digest, *arguments.values()]
    remembered = operation.remembers and key is not None
    if remembered:
        parameters += [key, hashlib.sha256(msgspec.json.encode(arguments)).hexdigest()]
    try:
        return database.answer(operation.statement(tuple(arguments), remembered), parameters)
    except psycopg.DataError as error:
        # Valid JSON that PostgreSQL cannot hold, such as a NUL or an exponent of a million.
        raise Problem("invalid_argument", error.diag.message_primary or str(error)) from None
    except (ProgramLimitExceeded, StatementTooComplex) as error:
        # psycopg counts these as operational, but no retry would get past them.
        raise Problem("limit_exceeded", error.diag.message_primary) from None
