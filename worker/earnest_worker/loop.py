"""Runs the database's steps and jobs, a batch of each in turn, so that a backlog in one starves no other."""

import logging
import signal
import time
from dataclasses import dataclass, field

import psycopg
from psycopg.errors import DeadlockDetected, SerializationFailure

from earnest.database import Connection, connect, settle_in
from earnest.errors import EarnestError
from earnest.installer import require_installed

_SECONDS_IDLE = 0.2
_SECONDS_TO_RECONNECT = 1

_log = logging.getLogger("earnest.worker")


@dataclass
class _Worker:
    url: str
    stopping: bool = False
    failures: dict[str, str] = field(default_factory=dict)
    """The standing error of each step that fails as a whole, so that it is logged once and not at every try."""
    resting_until: dict[str, float] = field(default_factory=dict)

    def open(self) -> Connection:
        conn = connect(self.url, "worker")
        settle_in(conn)
        return conn

    def drain(self, conn: Connection) -> None:
        """Until a whole round finds nothing to do."""
        steps = [name for (name,) in conn.execute("select name from earnest.steps")]
        while sum(self._run_step(conn, step) for step in steps if not self.stopping):
            pass

    def _run_step(self, conn: Connection, step: str) -> bool:
        """Whether there may be more."""
        started = time.monotonic()
        if started < self.resting_until.get(step, 0):
            return False
        try:
            [(handled,)] = conn.execute("select earnest.run_step(%s)", [step])
        except (DeadlockDetected, SerializationFailure):
            return True
        except psycopg.Error as error:
            if conn.broken or isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                raise
            self._note_failure(step, error)
            # One that is slow to fail, as when it waits for a lock, must leave most of the time to the others.
            self.resting_until[step] = started + max(1, 5 * (time.monotonic() - started))
            return False
        self.failures.pop(step, None)
        return bool(handled)

    def poll(self) -> None:
        while not self.stopping:
            try:
                with self.open() as conn:
                    if self.failures.pop("the database", None):
                        _log.warning("The database is back")
                    while not self.stopping:
                        self.drain(conn)
                        time.sleep(_SECONDS_IDLE)
            except psycopg.Error as error:
                self._note_failure("the database", error)
                time.sleep(_SECONDS_TO_RECONNECT)

    def _note_failure(self, subject: str, error: psycopg.Error) -> None:
        message = error.diag.message_primary or str(error).partition("\n")[0]
        if self.failures.get(subject) != message:
            _log.error("%s failed: %s", subject, message)
        self.failures[subject] = message


def run(url: str, *, once: bool) -> None:
    """SIGTERM and SIGINT let the current batch finish."""
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    worker = _Worker(url)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: setattr(worker, "stopping", True))

    with worker.open() as conn:
        require_installed(conn)
        if once:
            worker.drain(conn)
    if not once:
        worker.poll()
    elif worker.failures:
        raise EarnestError(f"These steps failed: {', '.join(worker.failures)}.")
