"""Serves the API with gunicorn."""

import logging
import os
from collections.abc import Callable
from typing import Any

from gunicorn.app.base import BaseApplication

from earnest import catalog
from earnest.database import connect
from earnest.installer import require_installed
from earnest_api.app import create_app
from earnest_api.database import Database

THREADS = 8
"""In each process, each with a connection when busy."""


class Gunicorn(BaseApplication):  # type: ignore[misc]
    """Each process makes its own application after the fork, since connections cannot be shared."""

    def __init__(self, make_app: Callable[[], Any], bind: str) -> None:
        self._make_app = make_app
        self._bind = bind
        super().__init__()

    def load_config(self) -> None:
        settings = {
            "bind": self._bind,
            # At most 32 connections by default, well within a server's usual 100.
            "workers": int(os.environ.get("WEB_CONCURRENCY") or min(os.cpu_count() or 1, 4)),
            "worker_class": "gthread",
            "threads": THREADS,
            # Longer than the minute after which load balancers drop an idle connection, so that they close first.
            "keepalive": 75,
            "limit_request_line": 8190,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        for name, value in settings.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return self._make_app()


def serve(url: str, bind: str) -> None:
    with connect(url, "api") as conn:
        require_installed(conn)
        entries, errors = catalog.read_entries(conn), catalog.read_errors(conn)
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    # The pool reports each lost connection and each attempt at a new one; a request's own failure is enough.
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
    Gunicorn(lambda: create_app(Database(url, THREADS), entries, errors), bind).run()
