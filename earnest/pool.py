"""Connections for a process that makes many calls at once, and its one way of using them."""

import logging
import select
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import psycopg
from psycopg.errors import (
    DeadlockDetected,
    LockNotAvailable,
    ReadOnlySqlTransaction,
    SerializationFailure,
    UndefinedFunction,
)
from psycopg.rows import TupleRow
from psycopg_pool import ConnectionPool

from earnest.database import Connection, connection_options, settle_in, transact

LOCK_TIMEOUT = "500ms"
_TRIES = 3
_SECONDS_FOR_A_LOCK = 10


def _is_passing(error: psycopg.Error) -> bool:
    """Whether the transaction was rolled back only because of a rival."""
    # PostgreSQL's own race: a row is updated under somebody's key share just as a rival's update rolls back.
    multixact = error.sqlstate == "XX000" and "more than one updating member" in str(error)
    # An install dropped a function, to give it a new signature, while the call was under way.
    dropped = isinstance(error, UndefinedFunction) or (error.sqlstate == "XX000" and "cache lookup" in str(error))
    return multixact or dropped or isinstance(error, DeadlockDetected | SerializationFailure)


class Database:
    def __init__(self, url: str, application: str, size: int, seconds_for_a_connection: float = 2) -> None:
        # The pool reports each lost connection and each attempt at a new one; the failure of a call is enough.
        logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
        self._waiting = threading.Semaphore(size // 2)
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            url,
            kwargs=connection_options(url, application),
            configure=partial(settle_in, lock_timeout=LOCK_TIMEOUT),
            min_size=1,
            max_size=size,
            timeout=seconds_for_a_connection,
            # Giving up early lets the next request try at once, where the pool's own back-off would wait for minutes.
            reconnect_timeout=1,
            open=True,
        )

    def rows(self, statement: bytes, parameters: Sequence[object] = ()) -> list[TupleRow]:
        """Runs a statement as a transaction of its own. Its parameters are $1 and on."""
        try:
            return self._run_with_retries(statement, parameters)
        except LockNotAvailable:
            # Only some calls may go on waiting. Otherwise those for one locked user would take every thread.
            if not self._waiting.acquire(blocking=False):
                raise
        try:
            deadline = time.monotonic() + _SECONDS_FOR_A_LOCK - 1
            while time.monotonic() < deadline:
                with suppress(LockNotAvailable):
                    return self._run_with_retries(statement, parameters)
            return self._run_with_retries(statement, parameters)
        finally:
            self._waiting.release()

    def answer(self, statement: bytes, parameters: Sequence[object] = ()) -> str:
        """For a statement that selects one text."""
        [(answer,)] = self.rows(statement, parameters)
        return str(answer)

    def close(self) -> None:
        self._pool.close()

    def _run_with_retries(self, statement: bytes, parameters: Sequence[object]) -> list[TupleRow]:
        for _ in range(_TRIES - 1):
            try:
                return self._run(statement, parameters)
            except psycopg.Error as error:
                if not _is_passing(error):
                    raise
        return self._run(statement, parameters)

    def _run(self, statement: bytes, parameters: Sequence[object]) -> list[TupleRow]:
        with self.connection() as conn:
            return transact(conn, statement, parameters, LOCK_TIMEOUT)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        conn = self._live_connection()
        try:
            yield conn
        except ReadOnlySqlTransaction:
            # After a failover, only a new connection finds the new primary.
            conn.close()
            raise
        finally:
            self._pool.putconn(conn)

    def _live_connection(self) -> Connection:
        while True:
            conn = self._pool.getconn()
            # An idle connection has something to read only if the server has hung up: a check with no round trip.
            socket = select.poll()
            socket.register(conn, select.POLLIN)
            if not socket.poll(0):
                return conn
            conn.close()
            self._pool.putconn(conn)
