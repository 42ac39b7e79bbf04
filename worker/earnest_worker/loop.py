"""Runs the database's steps and jobs, a batch of each in turn, so that a backlog in one starves no other.

Effects run beside them in a thread of their own, and so do the slow steps, so that no reward waits for either.
"""

import asyncio
import logging
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg.errors import DeadlockDetected, QueryCanceled, SerializationFailure

from earnest.database import Connection, connect, settle_in, transact
from earnest.errors import EarnestError
from earnest.installer import is_install_waiting, require_installed, require_right
from earnest_worker.effects import Effects
from earnest_worker.state import SECONDS_IDLE, State

_SECONDS_TO_RECONNECT = 1
_SECONDS_IDLE_IF_SLOW = 1
_SECONDS_TO_CANCEL = 1
_SECONDS_TO_GIVE_WAY = 3


@dataclass
class _Steps:
    url: str
    state: State
    slow: bool | None = None
    """Only the slow steps, or only the others."""
    resting_until: dict[str, float] = field(default_factory=dict)

    def open(self) -> Connection:
        conn = connect(self.url, "worker")
        settle_in(conn)
        return conn

    def drain(self, conn: Connection) -> None:
        """Until a whole round finds nothing to do."""
        listed = conn.execute("select name, slow from earnest.steps")
        steps = [(name, slow) for name, slow in listed if self.slow in (None, slow)]
        busy = True
        while busy:
            # The connection of the slow steps may be occupied for minutes, so the other looks out for it.
            if self.slow is False and is_install_waiting(conn):
                self.state.giving_way_until = time.monotonic() + _SECONDS_TO_GIVE_WAY
            busy = sum(self._run_step(conn, *step) for step in steps if not self.state.stopping) > 0

    def _run_step(self, conn: Connection, step: str, slow: bool) -> bool:
        """Whether there may be more."""
        started = time.monotonic()
        if started < self.resting_until.get(step, 0) or (slow and self.state.bars_slow_steps):
            return False
        try:
            with self._cancelling_when_barred(conn) if slow else nullcontext():
                [(handled,)] = transact(conn, b"select earnest.run_step($1)", [step])
        except (DeadlockDetected, SerializationFailure):
            return True
        except psycopg.Error as error:
            if conn.broken or isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                raise
            if slow and self.state.bars_slow_steps and isinstance(error, QueryCanceled):
                return False
            self.state.note_failure(step, error)
            # One that is slow to fail, as when it waits for a lock, must leave most of the time to the others.
            self.resting_until[step] = started + max(1, 5 * (time.monotonic() - started))
            return False
        self.state.failures.pop(step, None)
        return bool(handled)

    @contextmanager
    def _cancelling_when_barred(self, conn: Connection) -> Iterator[None]:
        """A slow step can take minutes, which neither a process manager nor an install waits. It is done again."""
        done = threading.Event()

        def watch() -> None:
            while not done.wait(_SECONDS_TO_CANCEL):
                if self.state.bars_slow_steps:
                    with suppress(psycopg.Error):
                        conn.cancel_safe(timeout=_SECONDS_TO_CANCEL)

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def poll(self) -> None:
        # Under one name, either connection would announce the other's return.
        subject = "the connection for slow steps" if self.slow else "the database"
        while not self.state.stopping:
            try:
                with self.open() as conn:
                    self.state.note_success(subject)
                    while not self.state.stopping:
                        self.drain(conn)
                        self.state.rest(_SECONDS_IDLE_IF_SLOW if self.slow else SECONDS_IDLE)
            except psycopg.Error as error:
                self.state.note_failure(subject, error)
                time.sleep(_SECONDS_TO_RECONNECT)


def run(url: str, *, once: bool) -> None:
    """SIGTERM and SIGINT let the current batch, and the calls that are under way, finish. They cancel a slow step."""
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    state = State()
    steps = _Steps(url, state)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: state.stop())

    with steps.open() as conn:
        require_installed(conn)
        require_right(conn, "run_step", "earnest_worker")
    with Effects(url, state) as effects:
        if once:
            _run_once(steps, effects)
            return
        with ThreadPoolExecutor(2) as threads:
            # A bug in one part stops the others, rather than leave a worker that does half its job.
            parts: list[Future[Any]] = [
                threads.submit(asyncio.run, effects.run(once=False)),
                threads.submit(_Steps(url, state, slow=True).poll),
            ]
            for part in parts:
                part.add_done_callback(lambda _: state.stop())
            try:
                _Steps(url, state, slow=False).poll()
            finally:
                state.stop()
            for part in parts:
                part.result()


def _run_once(steps: _Steps, effects: Effects) -> None:
    """An effect can make work for a step, as an update does, and a step for an effect."""
    with steps.open() as conn:
        steps.drain(conn)
        while asyncio.run(effects.run(once=True)):
            steps.drain(conn)
    if steps.state.failures:
        raise EarnestError(f"These steps failed: {', '.join(steps.state.failures)}.")
