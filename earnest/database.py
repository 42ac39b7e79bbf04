"""How every part of Earnest connects."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import TupleRow

Connection = psycopg.Connection[TupleRow]

_LOCK_TIMEOUT = "10s"


def connection_options(url: str, application: str) -> dict[str, Any]:
    """Autocommit, because each call of a function is one whole transaction."""
    # By default, a host that hangs would take two minutes of each connection before the next host is tried.
    seconds_to_connect = conninfo_to_dict(url).get("connect_timeout") or os.environ.get("PGCONNECT_TIMEOUT") or 10
    return {
        "connect_timeout": seconds_to_connect,
        "autocommit": True,
        "prepare_threshold": None,
        "client_encoding": "utf8",
        "fallback_application_name": f"earnest {application}",
        # A server that vanishes without closing its sockets is noticed in half a minute, not in two hours.
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "keepalives_count": 4,
        # No keepalive is sent while a request is unacknowledged, which would be for a quarter of an hour.
        "tcp_user_timeout": 30_000,
    }


def connect(url: str, application: str) -> Connection:
    return psycopg.connect(url, **connection_options(url, application))


def settle_in(conn: Connection, lock_timeout: str = _LOCK_TIMEOUT) -> None:
    """Readies a connection for many short calls.

    A pooler shows itself by its made-up process id. Behind one, nothing may outlive a transaction: a prepared
    statement could even be taken for another client's of the same name.
    """
    direct = conn.execute(
        """
        select set_config('default_transaction_isolation', 'read committed', false),
            set_config('lock_timeout', %s, false)
        where pg_backend_pid() = %s
        """,
        [lock_timeout, conn.info.backend_pid],
    )
    if direct.rowcount:
        conn.prepare_threshold = 0


def transact(
    conn: Connection, statement: bytes, parameters: Sequence[object], lock_timeout: str = _LOCK_TIMEOUT
) -> list[TupleRow]:
    """Runs a statement as a transaction of its own, on a connection that has settled in. Its parameters are $1 and on.

    Behind a pooler, the transaction carries the settings that the connection cannot.
    """
    # Binary, since psycopg can read a time as text only under the DateStyle ISO.
    cursor = psycopg.RawCursor(conn)
    if conn.prepare_threshold is not None:
        return cursor.execute(statement, parameters, binary=True).fetchall()
    try:
        conn.execute(
            f"begin isolation level read committed; set local lock_timeout = '{lock_timeout}';"
            # Or a process that freezes before its commit would keep its user locked.
            " set local idle_in_transaction_session_timeout = '30s'"
        )
        rows = cursor.execute(statement, parameters, binary=True).fetchall()
    except BaseException:
        with suppress(psycopg.Error):
            conn.rollback()
        raise
    conn.commit()
    return rows
