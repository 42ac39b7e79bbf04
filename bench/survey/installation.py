"""One installation under survey: its connections, its API, and the untimed work around each call."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from bench.history import HEAVY_USERS
from bench.over_http import serving
from bench.survey import outside
from bench.survey.case import Case
from earnest.database import Connection, connect
from earnest.destinations import seal
from earnest.errors import EarnestError
from earnest.keyring import KeyRing

HEAVIEST = HEAVY_USERS[0]

Values = dict[str, Any]

_numbers = itertools.count(1)


def next_number() -> int:
    return next(_numbers)


@dataclass
class Installation:
    url: str
    arranger: Connection
    conn: Connection
    """Only what is timed runs on it."""
    stack: ExitStack
    batch: int = 20
    sizes: dict[str, int] = field(default_factory=dict)

    def run(self, statements: str, names: Mapping[str, object] = {}) -> Any:
        """The first value of the last statement. They are split at each semicolon, and each is committed."""
        found = None
        for statement in filter(str.strip, statements.split(";")):
            text = re.sub(r"(?<![:\w]):([a-z_]+)", lambda name: sql.quote(names[name[1]]), statement)
            cursor = self.arranger.execute(text.encode())
            found = (cursor.fetchone() or [None])[0] if cursor.description else None
        return found

    def arrange(self, case: Case, defaults: Mapping[str, str], names: Mapping[str, object]) -> Values:
        """The case's row, and the defaults of the arguments that it lacks."""
        *before, last = case.arrange.split(";")
        values: Values | None = self.run(f"{';'.join(before)}; select to_json(c) from ({last or 'select'}) c", names)
        if values is None:
            raise EarnestError("its case selected no row")
        if lacking := ", ".join(f'{value} as "{name}"' for name, value in defaults.items() if name not in values):
            values |= self.run(f"select to_json(c) from (select {lacking}) c", names)
        return values

    def draw(self, turn: int, heaviest: bool) -> dict[str, object]:
        """What a case's placeholders stand for. In one turn, every side has a user of like history."""
        n = next_number()
        self._offer_destination(f"account {n}")
        user = HEAVIEST if heaviest else self.run("select drawn_user(:turn)", {"turn": turn})
        other = self.run("select drawn_user(:turn * 7 + 1)", {"turn": turn})
        other = other if other != user else "user-2" if user == "user-1" else "user-1"
        fixed = {"batch": self.batch, "fake": outside.url()}
        return {"n": n, "key": f"k{n}", "turn": turn, "user": user, "other": other} | fixed

    def _offer_destination(self, text: str) -> None:
        self.arranger.execute("select set_config('survey.destination', %s, false)", [json.dumps(seal(text))])

    def size(self, table: str) -> int:
        if table not in self.sizes:
            self.sizes[table] = max(1, self.run(f"select count(*) from earnest_private.{table}"))
        return self.sizes[table]

    @cached_property
    def api_key(self) -> str:
        return str(self.run("select create_api_key(gen_random_uuid()::text, '{admin}')"))

    @cached_property
    def http(self) -> HTTPConnection:
        api = serving(self.url, bare=False, WEB_CONCURRENCY="1", EARNEST_TELEGRAM_TOKEN=outside.BOT_TOKEN)
        port = self.stack.enter_context(api)
        return self.stack.enter_context(closing(HTTPConnection("127.0.0.1", port)))

    def furnish(self) -> None:
        here, ring = Path(__file__).parent, KeyRing.configured()
        with connect(self.url, "bench") as conn:
            conn.execute((here / "arrange.sql").read_bytes())
        secrets = {f"{name}_secret": ring.new_webhook_secret(name)[1] for name in ("shop", "payer")}
        script = re.sub(r"^--.*", "", (here / "furnish.sql").read_text(), flags=re.MULTILINE)
        self._offer_destination("first account")
        try:
            self.run(script, secrets | {"fake": outside.url()})
        except psycopg.Error as error:
            raise EarnestError(f"The installation could not be furnished: {error}") from None


@contextmanager
def opened(url: str) -> Iterator[Installation]:
    with ExitStack() as stack:
        arranger, conn = (stack.enter_context(connect(url, "bench")) for _ in range(2))
        # Without track_counts, an index that only a case's own SQL scans still counts as unused.
        arranger.execute("""
            set search_path = earnest_private, earnest, survey; set timezone = 'UTC'; set track_counts = off;
            set enable_seqscan = off; set jit = off""")
        conn.prepare_threshold, conn.prepared_max = 0, 10_000
        yield Installation(url, arranger, conn, stack)
