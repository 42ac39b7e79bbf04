"""The server, the throw-away databases and the load that every comparison shares."""

import re
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median

import click
from psycopg import sql
from psycopg.conninfo import make_conninfo

from earnest import installer, postgresql
from earnest.database import connect
from earnest.errors import EarnestError

CLIENTS = 16
USERS = 10_000

Run = Callable[[float], float]
"""Works for that many seconds, and returns its rate."""


@dataclass(frozen=True)
class Result:
    work: str
    ours: float
    against: str
    theirs: float
    unit: str
    target: float | None
    lower_is_better: bool = False

    @property
    def met(self) -> bool:
        if self.target is None:
            return True
        ratio = self.ours / self.theirs
        return ratio <= self.target if self.lower_is_better else ratio >= self.target


@dataclass(frozen=True)
class Stage:
    url: str
    peer_database: str | None
    seconds: float
    rounds: int
    rows: int
    requests: int
    entries: int
    players: int
    minutes: int
    pgqueuer: str | None
    """A Python that has it installed."""

    @contextmanager
    def database(self, template: str = "template0") -> Iterator[str]:
        name = f"earnest_bench_{uuid.uuid4().hex[:12]}"
        execute(
            make_conninfo(self.url, dbname="postgres"),
            sql.SQL("create database {} template {}")
            .format(sql.Identifier(name), sql.Identifier(template))
            .as_string(),
        )
        try:
            yield make_conninfo(self.url, dbname=name)
        finally:
            execute(make_conninfo(self.url, dbname="postgres"), f"drop database {name} with (force)")

    @contextmanager
    def earnest(self) -> Iterator[str]:
        """With the users user-1 and on, each holding enough to transfer."""
        with self.database() as url:
            installer.install(url)
            execute(url, "select earnest.create_currency('PTS', 2)")
            execute(
                url,
                f"""select earnest.record_opening_balance(u.user_ref, 'PTS', 1e6, u.user_ref)
                from generate_series(1, {USERS}) n, earnest.upsert_user('user-' || n) u""",
            )
            yield url

    def race(self, runs: Mapping[str, tuple[str, Run]]) -> dict[str, float]:
        """Each run's median rate. They take turns, so that a slow minute of the machine falls on all alike."""
        for url, run in runs.values():
            # Plans made on empty tables would halve the peer's rate.
            run(min(2, self.seconds))
            execute(url, "vacuum analyze")
        rates: dict[str, list[float]] = {name: [] for name in runs}
        for _ in range(self.rounds):
            for name, (_, run) in runs.items():
                rates[name].append(run(self.seconds))
                click.echo(f"  {name}: {rates[name][-1]:,.0f}/s", err=True)
        return {name: median(found) for name, found in rates.items()}


def execute(url: str, statement: str) -> object:
    """The first value that the statement selects, if it selects any."""
    with connect(url, "bench") as conn:
        cursor = conn.execute(statement.encode())
        row = cursor.fetchone() if cursor.description else None
        return row[0] if row else None


def program(name: str) -> str:
    return str(postgresql.find_or_install() / name)


def pgbench(url: str, script: str | Callable[[], str], each: int = 1) -> tuple[str, Run]:
    """`each` is how many units of work one pass of the script does."""

    def run(seconds: float) -> float:
        with tempfile.NamedTemporaryFile("w") as file:
            file.write(script if isinstance(script, str) else script())
            file.flush()
            options = [
                "-n",
                "-M",
                "prepared",
                f"-c{CLIENTS}",
                "-j2",
                f"-T{round(seconds)}",
                "-Dn=0",
                "--random-seed=rand",
            ]
            done = subprocess.run([program("pgbench"), *options, "-f", file.name, url], capture_output=True, text=True)
        rate = re.search(r"^tps = ([\d.]+)", done.stdout, re.MULTILINE)
        if done.returncode or not rate or "number of failed transactions: 0 " not in done.stdout:
            raise EarnestError(f"pgbench did not finish all its work:\n{done.stdout}{done.stderr}")
        return float(rate[1]) * each

    return url, run
