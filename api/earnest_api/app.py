"""The Falcon application: its routes, and what all of them share."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import falcon
import msgspec

from earnest.bot import Bot
from earnest.catalog import Entry, Error
from earnest.pool import Database
from earnest_api.console.resource import Console
from earnest_api.entrances import ENTRANCES
from earnest_api.metrics import Metrics
from earnest_api.openapi import describe
from earnest_api.operation import Operation
from earnest_api.problems import answer_with, as_problem
from earnest_api.replica import Replica
from earnest_api.responder import Responder
from earnest_api.routes import ROUTES, TELEGRAM_WEBHOOK


class _CorsForEndUsers(falcon.CORSMiddleware[Any, Any]):
    """An API key has no business in a browser, so no other route is opened to one."""

    def process_response(self, req: falcon.Request, resp: falcon.Response, *outcome: Any) -> None:
        if req.path == "/v1/me" or req.path.startswith("/v1/me/"):
            super().process_response(req, resp, *outcome)
            resp.vary = ["Origin"]


class _Request(falcon.Request):
    """Routes on the path as it was sent: WSGI's is decoded, and would split a name at its %2F."""

    def __init__(self, env: dict[str, Any], options: falcon.RequestOptions | None = None) -> None:
        super().__init__(env, options)
        target = env["RAW_URI"].partition("?")[0]
        self.path = target if target.startswith("/") else urlsplit(target).path


def create_app(
    database: Database,
    replica: Replica | None,
    entries: dict[str, Entry],
    errors: dict[str, Error],
    bot: Bot | None,
    origins: list[str],
) -> falcon.App[Any, Any]:
    responder = Responder(database, replica, bot)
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
    responders[TELEGRAM_WEBHOOK]["on_post"] = responder.take_update
    for entrance in ENTRANCES:
        responders[entrance.path]["on_post"] = partial(entrance.respond, database)
    for operation in operations:
        responders[operation.route.path][f"on_{operation.route.method.lower()}"] = partial(responder.respond, operation)

    cors = [_CorsForEndUsers(origins, expose_headers="Retry-After")] if origins else []
    metrics, console = Metrics(database), Console(database, replica, operations, errors)
    middleware: list[Any] = [metrics, *cors]
    app = falcon.App(request_type=_Request, middleware=middleware)
    app.add_route("/metrics", metrics)
    for path in ("/console", "/console/{page}"):
        app.add_route(path, console)
    app.add_error_handler((Exception, falcon.HTTPError), on_error)
    for path, methods in responders.items():
        app.add_route(path, SimpleNamespace(**methods))
    return app
