"""The bare statement, handler or process that does the least that such work could."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection

from bench.over_http import free_port, listening
from bench.survey.bare_handler import STATEMENTS
from bench.survey.installation import Installation
from bench.survey.routes import send
from bench.survey.work import Timing, Work, middle, take_turns, timed


class Floors:
    def __init__(self, site: Installation, turns: int) -> None:
        self._site, self._turns = site, turns
        self._slow: dict[str, float] = {}
        port = free_port()
        command = ["bench.survey.bare_handler", site.url, f"127.0.0.1:{port}"]
        site.stack.enter_context(listening(command, port, os.environ | {"WEB_CONCURRENCY": "1"}))
        self._http = site.stack.enter_context(closing(HTTPConnection("127.0.0.1", port)))

    def of(self, work: Work, rows: int) -> tuple[str, float]:
        """Its name, and its seconds for that many rows."""
        if table := work.case.reads:
            name, seconds = self._of_a_call(work, 1)
            scan = f"select count(*) from earnest_private.{table}".encode()
            return f"{name} and a count of {table}", seconds + self._once(table, lambda: self._site.conn.execute(scan))
        return self._of_a_call(work, rows)

    def _of_a_call(self, work: Work, rows: int) -> tuple[str, float]:
        if work.kind == "command":
            script = [sys.executable, "-c", "import psycopg, sys; psycopg.connect(sys.argv[1])", self._site.url]
            return "Python", self._once("Python", lambda: subprocess.run(script, check=True))
        name = (("read", "page"), ("write", "batch"))[work.writes][rows > 1]
        if work.kind == "route":
            path = f"GET /{name}?rows={rows}&n="
            return f"handler's {name}", self._median(lambda n: send(self._http, f"{path}{n % 5000}")[0])
        conn, statement = self._site.conn, STATEMENTS[name].encode()
        return name, self._median(lambda n: timed(lambda: conn.execute(statement, {"n": n % 5000, "rows": rows}))[0])

    def _once(self, name: str, call: Callable[[], object]) -> float:
        if name not in self._slow:
            self._slow[name] = self._median(lambda _: timed(call)[0])
        return self._slow[name]

    def _median(self, seconds: Callable[[int], float]) -> float:
        [timings] = take_turns([lambda n: Timing(seconds(n))], self._turns)
        return middle(timings).seconds
