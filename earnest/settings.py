"""What the environment says about where Earnest runs."""

import atexit
import os
import re
import sys
from functools import cache
from pathlib import Path

import click
from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from earnest.address import Address
from earnest.cluster import Cluster
from earnest.database import connect
from earnest.errors import EarnestError, NotConfigured


def home() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    return Path(os.environ.get("EARNEST_HOME") or data / "earnest").expanduser().resolve()


def bind() -> Address:
    return Address.parse(os.environ.get("EARNEST_BIND") or "127.0.0.1:8080")


def is_on(name: str, *, default: bool) -> bool:
    try:
        return bool(click.BOOL(os.environ.get(name) or default))
    except click.BadParameter:
        raise EarnestError(f"{name} is {os.environ[name]!r}. Set it to true or false.") from None


def for_a_header(name: str) -> str:
    """Empty if it is not set."""
    text = os.environ.get(name, "").strip()
    if not (text.isascii() and text.isprintable()):
        raise NotConfigured(f"{name} holds a character that a header cannot.")
    return text


def cors_origins() -> list[str]:
    origins = os.environ.get("EARNEST_CORS_ORIGINS", "").lower().replace(",", " ").split()
    for origin in origins:
        if not re.fullmatch(r"https?://[^/*?#@]+/?", origin):
            raise EarnestError(f"EARNEST_CORS_ORIGINS holds {origin!r}. List origins such as https://app.example.")
    return [origin.rstrip("/") for origin in origins]


@cache
def private_cluster() -> Cluster | None:
    """None when the user has named a database of their own."""
    return None if os.environ.get("EARNEST_DATABASE_URL") else Cluster(home() / "cluster")


def database_url(*, install: bool = True) -> str:
    """Without EARNEST_DATABASE_URL, this runs the private cluster until the process ends, and installs a new one."""
    cluster = private_cluster()
    if cluster is None:
        return _checked("EARNEST_DATABASE_URL")
    # These would lead libpq past the socket, to some other server, or refuse a login without a password.
    for name in ("PGHOSTADDR", "PGSERVICE", "PGREQUIREAUTH", "PGCHANNELBINDING"):
        os.environ.pop(name, None)
    atexit.register(cluster.leave)
    cluster.join()
    if install:
        _install_if_new(cluster.url())
    return cluster.url()


def replica_url() -> str | None:
    return _checked("EARNEST_REPLICA_URL") if os.environ.get("EARNEST_REPLICA_URL") else None


def _checked(name: str) -> str:
    url = os.environ[name]
    # libpq quotes what it cannot parse, and takes the tail of a password with a bare @ or / for a host or a database.
    try:
        parts = conninfo_to_dict(url)
        misread = "://" in url and any("@" in str(parts.get(part, ""))[1:] for part in ("host", "port", "dbname"))
    except (ProgrammingError, UnicodeError):
        misread = True
    if misread:
        raise EarnestError(
            f"{name} is not a valid URL. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE,"
            " with any @, /, % or space in the password percent-encoded."
        )
    return url


def _install_if_new(url: str) -> None:
    with connect(url, "install") as conn:
        if conn.execute("select where to_regclass('earnest.status') is not null").rowcount:
            return
    from earnest import installer

    print("Installing Earnest in the private cluster", file=sys.stderr)
    installer.install(url)
