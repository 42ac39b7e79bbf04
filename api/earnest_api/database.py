"""The API's connections, and its one way of using them."""

import select
from collections.abc import Sequence

import psycopg
from psycopg.errors import DeadlockDetected, ReadOnlySqlTransaction, SerializationFailure
from psycopg_pool import ConnectionPool

from earnest.database import Connection, connection_options, settle_in

_TRIES = 3


class Database:
    def __init__(self, url: str, size: int) -> None:
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            url,
            kwargs=connection_options("api"),
            configure=settle_in,
            min_size=1,
            max_size=size,
            timeout=2,
            # Giving up early lets the next request try at once, where the pool's own back-off would wait for minutes.
            reconnect_timeout=1,
            open=True,
        )

    def answer(self, statement: bytes, parameters: Sequence[object] = ()) -> str:
        """Runs a statement that selects one text."""
        for _ in range(_TRIES - 1):
            try:
                return self._run(statement, parameters)
            except (DeadlockDetected, SerializationFailure):
                continue
        return self._run(statement, parameters)

    def _run(self, statement: bytes, parameters: Sequence[object]) -> str:
        conn = self._live_connection()
        try:
            [(answer,)] = psycopg.RawCursor(conn).execute(statement, parameters).fetchall()
            return str(answer)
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
