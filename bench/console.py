"""Each page of the console, over HTTP, on a long ledger against a short one."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from http.client import HTTPConnection
from statistics import median
from typing import Any

import click

from bench import history
from bench.over_http import serving
from bench.stage import Result, Stage, execute
from earnest import keyring, operators
from earnest.errors import EarnestError
from earnest_api.console.rendering import environment
from earnest_api.console.visit import link

_FEW = 100_000
_TARGET = 1.5
_WARMING_LOADS = 10
_LOADS_PER_ROUND = 5


@dataclass
class _Browser:
    port: int
    token: str = ""

    def request(self, path: str, body: object = None) -> bytes:
        with closing(HTTPConnection("127.0.0.1", self.port)) as conn:
            sent = json.dumps(body) if body else None
            conn.request("POST" if body else "GET", path, sent, {"Cookie": f"earnest_console={self.token}"})
            response = conn.getresponse()
            if response.status != 200:
                raise EarnestError(f"{path} was answered with {response.status}.")
            return response.read()

    def enroll(self, invitation: object) -> None:
        accepted = json.loads(self.request("/v1/invitations/accept", {"invitation": invitation}))
        code = operators.code_at(accepted["totp_secret"], datetime.now(UTC))
        enrollment = {"enrollment": accepted["enrollment"], "password": "only for the benchmark", "code": code}
        self.token = json.loads(self.request("/v1/enrollments", enrollment))["token"]

    def milliseconds(self, path: str) -> float:
        began = time.perf_counter()
        self.request(path)
        return (time.perf_counter() - began) * 1e3


def _paths(url: str) -> list[str]:
    """Every template, with each query that makes it read something else."""
    queries: dict[str, list[dict[str, Any]]] = {
        "audit": [{}, {"user": "user-1"}],
        "broadcast": [{"broadcast": "news"}],
        "leaderboard": [{"board": "earners"}],
        "reports": [{}, {"per": "reason"}, {"per": "user"}],
        "task": [{}, {"task": "walk"}],
        "template": [{"template": "start"}],
        "transaction": [{"id": execute(url, "select id from earnest.find_transactions(reason => 'walk')")}],
        "user": [{"user": "user-1"}, {"user": "heavy-1"}],
        "users": [{}, {"q": "user-1"}, {"q": "player"}],
        "withdrawal": [{"id": execute(url, "select id from earnest.review_queue()")}],
        "withdrawals": [{}, {"status": "paid"}],
    }
    pages = [name.removesuffix(".html") for name in environment().list_templates() if not name.startswith("_")]
    return [link(page, **query) for page in pages for query in queries.get(page, [{}])]


@contextmanager
def _signed_in(url: str) -> Iterator[_Browser]:
    with serving(url, bare=False, EARNEST_ENCRYPTION_KEYS=keyring.new_key(), WEB_CONCURRENCY="1") as port:
        browser = _Browser(port)
        browser.enroll(execute(url, "select invitation from earnest.invite_operator('bench', 'admin')"))
        yield browser


def _time_page(paths: tuple[str, ...], browsers: list[_Browser], loads: int) -> list[float]:
    """Each side's median. They take turns, so that a slow moment of the machine falls on both."""
    turns = [list(map(_Browser.milliseconds, browsers, paths)) for _ in range(_WARMING_LOADS + loads)]
    return [median(times) for times in zip(*turns[_WARMING_LOADS:], strict=True)]


def console(stage: Stage) -> Iterator[Result]:
    with ExitStack() as stack:
        short, long = (stack.enter_context(history.programme(stage, n)) for n in (_FEW, stage.entries))
        browsers = [stack.enter_context(_signed_in(url)) for url in (short, long)]

        results, (small, large) = [], map(history.count_entries, (short, long))
        for paths in zip(_paths(short), _paths(long), strict=True):
            path = paths[1]
            few, many = _time_page(paths, browsers, stage.rounds * _LOADS_PER_ROUND)
            click.echo(f"  {path}: {many:.2f} ms against {few:.2f}, {many / few:.2f}x", err=True)
            work = f"the console at {large:,} entries, at worst: {path}"
            results.append(Result(work, many, f"at {small:,}", few, " ms", _TARGET, lower_is_better=True))
    yield max(results, key=lambda result: result.ours / result.theirs)
