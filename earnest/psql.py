"""Runs PostgreSQL's own shell on Earnest's database."""

import os
import shutil
import signal
import subprocess
from collections.abc import Sequence

from psycopg import pq

from earnest import postgresql, settings


def run(arguments: Sequence[str]) -> int:
    """Returns psql's exit status."""
    environment = _environment(settings.database_url())
    cluster = settings.private_cluster()
    program = cluster.bin / "psql" if cluster else shutil.which("psql") or postgresql.find_or_install() / "psql"
    # Ctrl-C is for psql, which cancels its query and carries on.
    signal.signal(signal.SIGINT, lambda *_: None)
    status = subprocess.run([program, *arguments], env=environment).returncode
    return status if status >= 0 else 128 - status


def _environment(url: str) -> dict[str, str]:
    """As an argument, the URL would show its password to `ps`, and `-d` would replace all of it."""
    options = pq.Conninfo.parse(url.encode())
    named = {os.fsdecode(option.envvar): os.fsdecode(option.val) for option in options if option.envvar and option.val}
    # A service outranks every other variable, and would send psql to a database other than the URL's.
    inherited = {name: value for name, value in os.environ.items() if name != "PGSERVICE" or "PGHOST" not in named}
    return inherited | named
