"""From fresh samples to paid rewards, by real workers, against single grants."""

import itertools
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from statistics import median

from bench.effects import running
from bench.ledger import DRAW
from bench.stage import USERS, Result, Stage, execute, pgbench
from earnest.database import Connection, connect
from earnest.errors import EarnestError

_TASKS = 3
_REWARDS = _TASKS * USERS
_BATCH = 1000
_PATIENCE = 300
_RECORD = f"""
    select earnest.record_arrivals(jsonb_agg(jsonb_build_object(
        'user', 'user-' || 1 + n * 7919 % {USERS}, 'kind', '{{0}}', 'occurred_at', now(), 'value', 9000
    ))) from generate_series({{1}}, {{1}} + {_BATCH - 1}) n"""


def wait_until(conn: Connection, condition: str) -> None:
    deadline = time.monotonic() + _PATIENCE
    while conn.execute(f"select {condition}".encode()).fetchone() != (True,):
        if time.monotonic() > deadline:
            raise EarnestError(f"The workers have not got this far in {_PATIENCE} s: {condition}")
        time.sleep(0.05)


@contextmanager
def workers(url: str, **settings: str) -> Iterator[None]:
    """One for each core, up and idle."""
    count = os.cpu_count() or 1
    with ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(running("earnest", "worker", EARNEST_DATABASE_URL=url, **settings))
        with connect(url, "bench") as conn:
            wait_until(
                conn,
                f"""count(*) >= 2 * {count} and bool_and(state = 'idle') from pg_stat_activity
                where datname = current_database() and pid <> pg_backend_pid() and query like '%run_step%'""",
            )
            wait_until(conn, "bool_and(finished_at is not null) from earnest.jobs")
        yield


def _queue_samples(conn: Connection, tasks: list[str]) -> float:
    """One for each user and task, in one transaction. Returns the seconds that it took."""
    for task in tasks:
        conn.execute("select earnest.create_task(%s, 'PTS', 1.25, 'daily', null, %s, 8000)", [task, task])
    began = time.monotonic()
    with conn.transaction():
        for task, first in itertools.product(tasks, range(0, USERS, _BATCH)):
            conn.execute(_RECORD.format(task, first).encode())
    return time.monotonic() - began


def rewards(stage: Stage) -> Iterator[Result]:
    names = (f"walk-{n}" for n in itertools.count())
    with_recording: list[float] = []

    def pay(_: float) -> float:
        tasks = list(itertools.islice(names, _TASKS))
        with workers(url), connect(url, "bench") as conn:
            recording = _queue_samples(conn, tasks)
            began = time.monotonic()
            wait_until(conn, "max(id) is null from earnest_private.arrival_queue")
            paying = time.monotonic() - began
        paid = f"select count(*) from earnest_private.ledger_transactions where reason = any ('{{{','.join(tasks)}}}')"
        if execute(url, paid) != _REWARDS:
            raise EarnestError("The workers did not pay every reward.")
        with_recording.append(_REWARDS / (recording + paying))
        return _REWARDS / paying

    with stage.earnest() as url, stage.earnest() as granting:
        grant = f"{DRAW}select * from earnest.grant_reward('user-' || :b, 'PTS', 1.25, :key)"
        rates = stage.race({"workers": (url, pay), "grant": pgbench(granting, grant)})
    against = ("our single grant", rates["grant"], "/s")
    yield Result("worker: fresh samples to paid rewards, per reward", rates["workers"], *against, 1)
    yield Result("the same, with the time to record them", median(with_recording[-stage.rounds :]), *against, None)
