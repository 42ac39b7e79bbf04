"""Serves the API with gunicorn."""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.http.body import ChunkedReader
from gunicorn.http.errors import LimitRequestHeaders, LimitRequestLine, ParseException

from earnest import catalog, settings
from earnest.bot import Bot
from earnest.database import connect
from earnest.installer import require_installed, require_right
from earnest.pool import Database
from earnest_api.app import create_app
from earnest_api.counts import sharing_counts
from earnest_api.problems import Problem, encode
from earnest_api.replica import Replica
from earnest_api.slow_clients import CONNECTIONS, PatientWorker

THREADS = 8
"""How many requests each process works on at once, each with a database connection."""
_LONGEST_LINE = 8190


class _Worker(PatientWorker):
    def handle_request(self, req: Any, conn: Any) -> Any:
        """If a refusal leaves more than 64 KiB unread, gunicorn promises to keep the connection and then drops it."""
        if isinstance(req.body.reader, ChunkedReader) or getattr(req.body.reader, "length", 0) > 65_536:
            req.force_close()
        return super().handle_request(req, conn)

    def handle_error(self, req: Any, client: socket.socket, addr: Any, exc: BaseException) -> None:
        """To what it cannot parse, gunicorn would answer in HTML, and log the line at fault, which may hold a key."""
        if isinstance(exc, LimitRequestLine | LimitRequestHeaders):
            problem = Problem("limit_exceeded", f"the URL or a header is over the limit of {_LONGEST_LINE:,} bytes")
        elif isinstance(exc, ParseException):
            problem = Problem("malformed_request", "the request line or a header is not valid HTTP")
        else:
            if req is not None:
                # gunicorn logs it, and a postback's query holds its secret.
                req.uri = req.path
            super().handle_error(req, client, addr, exc)
            return
        error = self.app.errors[problem.name]
        body = encode(problem, error)
        head = (
            f"HTTP/1.1 {error.http_status} {HTTPStatus(error.http_status).phrase}\r\nConnection: close\r\n"
            f"Content-Type: application/problem+json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        with suppress(OSError):
            client.sendall(head.encode() + body)


class Gunicorn(BaseApplication):  # type: ignore[misc]
    """Each process makes its own application after the fork, since connections cannot be shared."""

    def __init__(self, make_app: Callable[[], Any], bind: str, errors: dict[str, catalog.Error] | None = None) -> None:
        self.errors = errors
        self._make_app = make_app
        self._bind = bind
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": self._bind,
            # At most 32 connections by default, well within a server's usual 100.
            "workers": int(os.environ.get("WEB_CONCURRENCY") or min(os.cpu_count() or 1, 4)),
            "worker_class": _Worker if self.errors else PatientWorker,
            "threads": THREADS,
            "worker_connections": CONNECTIONS,
            # Longer than the minute after which load balancers drop an idle connection, so that they close first.
            "keepalive": 75,
            "limit_request_line": _LONGEST_LINE,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return self._make_app()


def serve(url: str, bind: str) -> None:
    with connect(url, "api") as conn:
        require_installed(conn)
        require_right(conn, "authorize", "earnest_api")
        entries, errors = catalog.read_entries(conn), catalog.read_errors(conn)
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    bot, origins = Bot.configured(), settings.cors_origins()
    replica_url = settings.replica_url()

    def make_app() -> object:
        database = Database(url, "api", THREADS)
        replica = Replica(database, replica_url, THREADS) if replica_url else None
        return create_app(database, replica, entries, errors, bot, origins)

    with sharing_counts():
        Gunicorn(make_app, bind, errors).run()
