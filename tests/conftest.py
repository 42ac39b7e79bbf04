"""Every test runs on a real PostgreSQL server, in a database of its own."""

import gc
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from earnest import installer, postgresql
from earnest.cluster import Cluster
from extensions import pgtap_script
from foreground import CHECKOUT
from races import READ_COMMITTED
from servers import MAJOR, OWNER, kill, running_server, scratch_directory


def pytest_report_header():
    return f"PostgreSQL: {postgresql.find_or_install(MAJOR)}"


def pytest_collection_modifyitems(items):
    """The newest server runs each race in one form: with its guard, and at the default isolation level."""
    for item in items:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        if given.get("guarded") is False or given.get("isolation", READ_COMMITTED) != READ_COMMITTED:
            item.add_marker(pytest.mark.once)


def pytest_collection_finish():
    # Or every full collection of garbage would walk all the tests and their libraries.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """Keeps the tests, and the commands they run, away from the developer's database."""
    # A run in a shell's background ignores Ctrl-C, and so would the commands that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("PG", "EARNEST_")) and not name.startswith("EARNEST_TEST_"):
                patch.delenv(name)
        patch.setenv("EARNEST_HOME", str(tmp_path_factory.mktemp("home")))
        # Or each of the hundreds of commands that the tests run would compile Earnest again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        # PATH is where a private cluster looks first, so those too are of the version under test.
        patch.setenv("PATH", str(postgresql.find_or_install(MAJOR)), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The server that all tests share. To stop or kill one, use `own_server`."""
    with running_server(tmp_path_factory.mktemp("pg")) as server:
        yield server


@pytest.fixture
def own_server(tmp_path_factory):
    """A new server, without Earnest's roles, to stop, kill or restore into."""
    with running_server(tmp_path_factory.mktemp("pg")) as server:
        yield server


@pytest.fixture
def private(monkeypatch):
    """The private cluster that commands given no URL will use. It does not exist until one of them makes it."""
    with scratch_directory() as directory:
        monkeypatch.setenv("EARNEST_HOME", str(directory / "home"))
        cluster = Cluster(directory / "home/cluster")
        yield cluster
        kill(cluster)


def installed_database(server):
    name = server.create_database()
    installer.install(server.url(name, OWNER))
    for fixtures in sorted((CHECKOUT / "tests/sql").rglob("fixtures.sql"), key=lambda path: (len(path.parts), path)):
        server.execute(fixtures.read_text(), name)
    if fault := os.environ.get("EARNEST_TEST_PLANT"):
        server.execute(fault, name)
    return name


@pytest.fixture(scope="session")
def install():
    """`install(server)` makes a database with Earnest and the tests' fixtures, and returns its name."""
    return installed_database


@pytest.fixture(scope="session")
def template(server):
    name = installed_database(server)
    # Most tests copy it. Each copy would otherwise prune the catalog, and write the cache that connections load.
    for statement in ("vacuum full", "vacuum freeze", "select"):
        server.execute(statement, name)
    return name


@pytest.fixture(scope="session")
def plain_template(server):
    """Earnest alone, without the tests' fixtures."""
    name = server.create_database()
    installer.install(server.url(name))
    return name


@pytest.fixture
def database_url(server, template):
    """A fresh installation, reached as the superuser. Earnest's functions run as their owner, who is none."""
    with server.temporary_database(template) as name:
        yield server.url(name)


@pytest.fixture
def own_database_url(own_server):
    """Like `database_url`, on `own_server`."""
    return own_server.url(installed_database(own_server))


@pytest.fixture
def empty_database_url(server):
    """A database without Earnest, reached as its owner, who is no superuser."""
    with server.temporary_database() as name:
        yield server.url(name, OWNER)


@pytest.fixture
def connect(database_url):
    """Opens connections to `database_url`, in autocommit unless told otherwise: `connect(user=..., autocommit=...)`."""
    with ExitStack() as opened:

        def connect(autocommit=True, **parameters):
            conn = psycopg.connect(make_conninfo(database_url, **parameters), autocommit=autocommit)
            opened.callback(conn.close)
            return conn

        yield connect


@pytest.fixture
def db(connect):
    return connect()


@pytest.fixture(scope="session")
def pgtap_connection(server, template):
    """All of tests/sql shares this database, so each file ends in a rollback."""
    script = pgtap_script()
    if not script:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pgTAP is not installed: see docs/running.md")
    with server.temporary_database(template) as name, psycopg.connect(server.url(name), autocommit=True) as conn:
        conn.execute(script.read_text())
        yield conn


@pytest.fixture(scope="session")
def shared_data():
    directory = CHECKOUT.parent / "shared/data"
    if not directory.is_dir():
        pytest.skip(f"the sample data sets are not in {directory}")
    return directory


@pytest.fixture
def cli(request):
    """Runs `earnest ARGUMENTS` to its end, and returns the CompletedProcess. `url=""` means the private cluster."""

    def cli(*arguments, url=None, env=None, **options):
        url = request.getfixturevalue("database_url") if url is None else url
        return subprocess.run(
            [sys.executable, "-m", "earnest", *map(str, arguments)],
            env=os.environ | {"EARNEST_DATABASE_URL": url} | (env or {}),
            **{"capture_output": True, "text": True} | options,
        )

    return cli
