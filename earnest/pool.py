"""Connections for a process that makes many calls at once, and its one way of using them."""

import logging
import select
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import psycopg
from psycopg.errors import DeadlockDetected, LockNotAvailable, ReadOnlySqlTransaction, SerializationFailure
from psycopg.rows import TupleRow
from psycopg_pool import ConnectionPool

from earnest.database import Connection, connection_options, settle_in

_TRIES = 3
_SECONDS_FOR_A_LOCK = 10


class Database:
    def __init__(self, url: str, application: str, size: int) -> None:
        # The pool reports each lost connection and each attempt at a new one; the failure of a call is enough.
        logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
        self._waiting = threading.Semaphore(size // 2)
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            url,
            kwargs=connection_options(application),
            configure=partial(settle_in, lock_timeout="500ms"),
            min_size=1,
            max_size=size,
            timeout=2,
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
            with suppress(DeadlockDetected, SerializationFailure):
                return self._run(statement, parameters)
        return self._run(statement, parameters)

    def _run(self, statement: bytes, parameters: Sequence[object]) -> list[TupleRow]:
        conn = self._live_connection()
        try:
            # Binary, since psycopg can read a time as text only under the DateStyle ISO.
            return psycopg.RawCursor(conn).execute(statement, parameters, binary=True).fetchall()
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
