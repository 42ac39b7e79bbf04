"""How every part of Earnest connects."""

from typing import Any

import psycopg
from psycopg.rows import TupleRow

Connection = psycopg.Connection[TupleRow]


def connection_options(application: str) -> dict[str, Any]:
    """Autocommit, because each call of a function is one whole transaction."""
    return {
        "autocommit": True,
        "prepare_threshold": None,
        "client_encoding": "utf8",
        "fallback_application_name": f"earnest {application}",
        # A server that vanishes without closing its sockets is noticed in half a minute, not in two hours.
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "keepalives_count": 4,
    }


def connect(url: str, application: str) -> Connection:
    return psycopg.connect(url, **connection_options(application))


def settle_in(conn: Connection, lock_timeout: str = "10s") -> None:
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
