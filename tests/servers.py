"""Throw-away PostgreSQL servers, of the major version in EARNEST_TEST_POSTGRES or else of the oldest at hand."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from earnest import installer, postgresql
from earnest.cluster import SETTINGS, Cluster

MAJOR = int(os.environ.get("EARNEST_TEST_POSTGRES") or 0) or next(
    (major for major in sorted(postgresql.SUPPORTED) if postgresql.find([major])), None
)

OWNER = "installer"
"""Owns every test database and installs Earnest in it. It may create roles, and is no superuser."""

# A killed process loses nothing without fsync: only a power cut would.
_FOR_TESTS = {"fsync": "off", "max_connections": "200", "shared_buffers": "128MB", "log_min_messages": "warning"}
_MEMORY = Path("/dev/shm")


class Server(Cluster):
    """`url(dbname)` logs in as the superuser, and `url(dbname, user)` as any other role, with no password."""

    _serial = itertools.count(1)

    def execute(self, statement, dbname="postgres"):
        with psycopg.connect(self.url(dbname), autocommit=True) as conn:
            conn.execute(statement)

    def create_database(self, template="template0"):
        name = f"test_{next(self._serial)}"
        self.execute(f"create database {name} owner {OWNER} template {template} strategy file_copy")
        return name

    @contextmanager
    def temporary_database(self, template="template0"):
        name = self.create_database(template)
        yield name
        with psycopg.connect(self.url("postgres"), autocommit=True) as conn:
            # The drop would wait for these too, but a tenth of a second at a time.
            ending = "select pg_terminate_backend(pid) from pg_stat_activity where datname = %s"
            while conn.execute(ending, [name]).rowcount:
                time.sleep(0.002)
            conn.execute(f"drop database {name} with (force)")

    def restore(self, source_url):
        """Into a new database, from a dump without owners or grants. Migrates it, and returns its owner's URL."""
        url = self.url(self.create_database(), OWNER)
        dump = subprocess.check_output([self.bin / "pg_dump", "--format=custom", source_url])
        options = ["--no-owner", "--no-acl", "--exit-on-error", "--dbname", url]
        subprocess.run([self.bin / "pg_restore", *options], input=dump, check=True)
        installer.install(url)
        return url

    def kill(self):
        """`kill -9` of every process of the server. `start()` recovers."""
        kill(self)


def kill(cluster):
    while processes := cluster.processes():
        for pid in processes:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


@contextmanager
def scratch_directory():
    """In memory if there is room, since a database is hundreds of files, and most tests copy and drop one."""
    roomy = os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > 3 << 30
    with tempfile.TemporaryDirectory(prefix="earnest-test-", dir=_MEMORY if roomy else None) as directory:
        yield Path(directory).resolve()


@contextmanager
def running_server(logs):
    """The server's log is left in the directory `logs`."""
    with scratch_directory() as directory:
        server = Server(directory, MAJOR, SETTINGS | _FOR_TESTS)
        server.log = logs / "server.log"
        server.start()
        try:
            server.execute(f"create role {OWNER} login createrole")
            yield server
        finally:
            server.stop()
