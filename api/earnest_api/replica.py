"""Serves long reads from a streaming replica. The primary checks the caller, and answers if the replica cannot."""

import logging
import os
import socket
import threading
import time
from contextlib import suppress
from typing import Any, Self

import psycopg
from psycopg.conninfo import make_conninfo

from earnest.database import Connection, connect, transact
from earnest.errors import read_refusal, reason
from earnest.pool import LOCK_TIMEOUT, Database
from earnest_api.operation import Operation

_SECONDS_TO_REST = 10
_SECONDS_TO_ANSWER = 1
_IDENTITY = "(select system_identifier || ' ' || current_database() from pg_control_system())"
_POSITION = f"{_IDENTITY}, pg_current_wal_flush_lsn()::text, now()"
_STANDING = f"""
    select pg_is_in_recovery() and {_IDENTITY} = $1, pg_last_wal_replay_lsn() >= $2::text::pg_lsn,
        pg_last_xact_replay_timestamp() > $3::timestamptz - interval '5 seconds'
""".encode()

_log = logging.getLogger("earnest.api")


class Replica:
    def __init__(self, primary: Database, url: str, size: int) -> None:
        self._primary, self._url = primary, url
        self._replica = Database(url, "api", size, seconds_for_a_connection=_SECONDS_TO_ANSWER)
        self._resting_until = 0.0

    def answer(self, operation: Operation, credential: object, arguments: dict[str, Any]) -> str | None:
        """None if the primary must."""
        if time.monotonic() < self._resting_until:
            return None
        [(caller, *position)] = self._primary.rows(f"select {operation.admission}, {_POSITION}".encode(), [credential])
        try:
            with self._replica.connection() as conn, _Watchdog(conn, self._url) as watchdog:
                # In a statement of its own. Within the read, it would be judged after the snapshot was taken.
                [(follows, current, recent)] = transact(conn, _STANDING, position, LOCK_TIMEOUT)
                if not follows:
                    self._rest("it is not a standby of this database")
                elif current or (recent and operation.route.replica == "recent"):
                    watchdog.may_take_long = True
                    statement = operation.replica_statement(tuple(arguments))
                    [(answer,)] = transact(conn, statement, [caller, *arguments.values()], LOCK_TIMEOUT)
                    return None if answer is None else str(answer)
        except psycopg.Error as error:
            # A refusal may only mean that the replica has yet to hear of that user.
            if not (read_refusal(error) or isinstance(error, psycopg.DataError)):
                self._rest(reason(error))
        return None

    def _rest(self, cause: str) -> None:
        self._resting_until = time.monotonic() + _SECONDS_TO_REST
        _log.warning("The replica is unavailable: %s", cause)


class _Watchdog:
    """Hangs up on a server that has stopped answering, which no timeout of the server's own could do."""

    def __init__(self, conn: Connection, url: str) -> None:
        self.may_take_long = False
        """Then it waits for as long as the server still takes new connections."""
        self._url = url
        self._socket = socket.socket(fileno=os.dup(conn.fileno()))
        self._done, self._lock = threading.Event(), threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        with self._lock:
            self._socket.close()

    def _watch(self) -> None:
        while not self._done.wait(_SECONDS_TO_ANSWER):
            if not (self.may_take_long and self._takes_connections()):
                with self._lock, suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
                return

    def _takes_connections(self) -> bool:
        with suppress(psycopg.Error), connect(make_conninfo(self._url, connect_timeout=2), "api"):
            return True
        return False
