"""How every part of Earnest connects."""

from typing import Any

import psycopg
from psycopg.rows import TupleRow

Connection = psycopg.Connection[TupleRow]


def connection_options(application: str) -> dict[str, Any]:
    """Autocommit, because each call of a function is one whole transaction."""
    return {"autocommit": True, "client_encoding": "utf8", "fallback_application_name": f"earnest {application}"}


def connect(url: str, application: str) -> Connection:
    return psycopg.connect(url, **connection_options(application))
