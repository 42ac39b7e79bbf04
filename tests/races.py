"""Races between transactions, each on a connection of its own. `connect` is the fixture of that name.

A call is SQL text, or a function that takes the connection.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from threading import Barrier

import psycopg
import pytest
from psycopg.rows import namedtuple_row

from earnest.errors import read_refusal

READ_COMMITTED, REPEATABLE_READ, SERIALIZABLE = ISOLATION_LEVELS = ("read committed", "repeatable read", "serializable")

every_isolation = pytest.mark.parametrize("isolation", ISOLATION_LEVELS)
with_and_without_guard = pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "unguarded"])


@dataclass
class Outcome:
    rows: list = field(default_factory=list)
    """Named tuples, or what the call returned if it was a function."""
    error: str | None = None
    """A name from the catalogue, or else psycopg's: SerializationFailure, DeadlockDetected, UniqueViolation."""
    message: str | None = None
    waited: bool = False
    """Set by `overlap`: whether the call stood waiting for the other transaction."""


def refusal_at(isolation, name):
    """What the loser of a race is told: above READ COMMITTED it cannot see the winner, and must try again."""
    return name if isolation == READ_COMMITTED else "SerializationFailure"


def assert_stopped_by(index, outcome):
    assert outcome.error == "UniqueViolation", outcome
    assert f'"{index}"' in outcome.message, outcome


def attempt(conn, call):
    """Makes the call, and returns the server's error instead of raising it."""
    try:
        if callable(call):
            return Outcome(call(conn))
        cursor = conn.cursor(row_factory=namedtuple_row).execute(call)
        return Outcome(cursor.fetchall() if cursor.description else [])
    except psycopg.Error as error:
        if not error.sqlstate:
            raise
        refusal = read_refusal(error)
        return Outcome(error=refusal.name if refusal else type(error).__name__, message=str(error))


def begin(conn, isolation=READ_COMMITTED):
    """Opens a transaction and takes its snapshot, so that above READ COMMITTED it misses whatever commits later."""
    conn.execute(f"begin isolation level {isolation}; select")
    return conn


def finish(conn, call):
    """Makes the call in the open transaction and ends that. A commit that fails is the outcome."""
    outcome = attempt(conn, call)
    ending = attempt(conn, "rollback" if outcome.error else "commit")
    return ending if ending.error else outcome


def race(connect, calls, isolation=READ_COMMITTED, retry=False):
    """Starts the calls together, a transaction each, and returns their outcomes in the order given.

    With `retry`, a call that meets a serialization failure is made again, as an app would.
    """
    calls = list(calls)
    start = Barrier(len(calls))

    def run(conn, call):
        start.wait()
        outcome = finish(conn, call)
        while retry and outcome.error == "SerializationFailure":
            outcome = finish(begin(conn, isolation), call)
        return outcome

    with ExitStack() as opened, ThreadPoolExecutor(len(calls)) as threads:
        conns = [begin(opened.enter_context(closing(connect())), isolation) for _ in calls]
        return list(threads.map(run, conns, calls))


def overlap(connect, first, second, isolation=READ_COMMITTED, then="select"):
    """Makes `second` while the transaction of `first` is open, and returns the outcomes of both.

    Once `second` is blocked by that transaction, or has ended without waiting, the first runs `then` and commits.
    """
    with ThreadPoolExecutor(1) as thread, closing(connect()) as b, closing(connect()) as a:
        begin(a, isolation)
        begin(b, isolation)
        opening = attempt(a, first)
        assert not opening.error, opening.message
        rival = thread.submit(finish, b, second)
        waited = wait_until_blocked(b, a, rival.done)
        ending = finish(a, then)
        outcome = rival.result()
    outcome.waited = waited
    return ending if ending.error else opening, outcome


def wait_until_blocked(waiter, holder, done=lambda: False):
    """True once `waiter` waits for a lock of `holder`, which must be idle. False if `done()` comes first."""
    deadline = time.monotonic() + 30
    blocked = f"select where pg_backend_pid() = any (pg_blocking_pids({waiter.info.backend_pid}))"
    while not done():
        if holder.execute(blocked).rowcount:
            return True
        assert time.monotonic() < deadline, "the call neither ended nor waited for the other transaction"
        time.sleep(0.002)
    return False


def remove_guard(conn, function, guard, replacement=""):
    """Replaces a piece of an installed function's text, such as of "earnest_private.lock_user", in this database."""
    [(definition,)] = conn.execute("select pg_get_functiondef(%s::regproc)", [function]).fetchall()
    assert guard in definition, f"{function} does not contain {guard!r}"
    # Private functions take their search_path from their caller, so their bodies cannot be checked here.
    conn.execute("set check_function_bodies = off")
    conn.execute(definition.replace(guard, replacement))
    conn.execute("reset check_function_bodies")
