import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from earnest import postgresql
from earnest.cluster import Cluster
from earnest.errors import EarnestError
from foreground import eventually
from servers import MAJOR, kill

pytestmark = pytest.mark.waits

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds the server's processes in /proc")


def value(cluster, query):
    with psycopg.connect(cluster.url()) as conn:
        return conn.execute(query).fetchone()[0]


def save_a_row(cluster):
    with psycopg.connect(cluster.url()) as conn:
        conn.execute("create table kept as select 42 as answer")


@pytest.fixture
def running(private):
    private.start()
    yield private
    private.stop()


def test_commits_are_durable_and_only_the_owner_can_reach_the_socket(running):
    for setting in ("fsync", "synchronous_commit", "full_page_writes", "data_checksums"):
        assert value(running, f"show {setting}") == "on"
    assert value(running, "show listen_addresses") == ""
    for path in (running.directory, running.data, running.data / ".s.PGSQL.5432"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o700


def test_a_failed_statement_leaves_its_data_out_of_the_log(running):
    with pytest.raises(psycopg.DataError):
        value(running, "select 'a private memo'::int")
    assert "ready to accept connections" in running.log.read_text()
    assert "a private memo" not in running.log.read_text()


def test_a_large_log_is_set_aside_at_the_next_start(running):
    running.stop()
    os.truncate(running.log, 5 << 20)
    running.start()
    assert running.log.stat().st_size < 10_000


def test_the_server_runs_until_the_last_command_leaves(private):
    first, second = Cluster(private.directory), Cluster(private.directory)
    first.join()
    second.join()
    save_a_row(first)
    first.leave()
    assert value(second, "table kept") == 42
    second.leave()
    with pytest.raises(psycopg.OperationalError):
        value(second, "table kept")


def test_commands_that_start_together_share_one_cluster(private):
    def identify(_):
        cluster = Cluster(private.directory)
        cluster.join()
        try:
            return value(cluster, "select system_identifier from pg_control_system()")
        finally:
            cluster.leave()

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(identify, range(18)))) == 1
    assert private.postmaster() is None


@needs_proc
def test_a_commit_survives_kill_9_even_if_the_process_id_is_reused(running):
    save_a_row(running)
    kill(running)
    pid_file = running.data / "postmaster.pid"
    pid_file.write_text(f"{os.getpid()}\n" + pid_file.read_text().partition("\n")[2])
    running.start()
    assert value(running, "table kept") == 42


@needs_proc
def test_a_busy_backend_that_outlives_its_postmaster_does_not_block_the_restart(running):
    save_a_row(running)
    with psycopg.connect(running.url(), autocommit=True) as busy:
        busy.pgconn.send_query(b"do $$ begin loop end loop; end $$")
        eventually(lambda: value(running, "select count(*) from pg_stat_activity where query like 'do %'"))
        postmaster = running.postmaster()
        os.kill(postmaster, signal.SIGKILL)
        eventually(lambda: postmaster not in running.processes())
        running.start()
        busy.close()
    assert value(running, "table kept") == 42


def test_a_creation_that_was_cut_short_is_started_afresh(private):
    (private.directory / "unfinished-1/base").mkdir(parents=True)
    private.start()
    assert value(private, "select current_database()") == "earnest"
    assert not list(private.directory.glob("unfinished-*"))
    private.stop()


@pytest.mark.parametrize("name", ["long-" * 40, "it's a 100% café, & $more?"], ids=["long", "punctuated"])
def test_any_path_can_hold_a_cluster(tmp_path, name):
    tmp_path.chmod(0o700)
    cluster = Cluster(tmp_path / name)
    cluster.start()
    try:
        assert value(cluster, "select current_database()") == "earnest"
    finally:
        cluster.stop()
        shutil.rmtree(cluster.directory)


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test here already runs as an ordinary user")
def test_an_ordinary_user_can_run_a_cluster():
    nobody = pwd.getpwnam("nobody")
    # Python itself may be installed where only root can read it, so the imports come first.
    script = f"""
import os, pathlib, sys, psycopg
from earnest.cluster import Cluster
os.setgroups([]); os.setgid({nobody.pw_gid}); os.setuid({nobody.pw_uid})
cluster = Cluster(pathlib.Path(sys.argv[1], "cluster"))
cluster.join()
try:
    print(psycopg.connect(cluster.url()).info.dbname, cluster.data.stat().st_uid)
finally:
    cluster.leave()
"""
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, nobody.pw_uid, nobody.pw_gid)
        finished = subprocess.run([sys.executable, "-c", script, home], cwd=home, capture_output=True, text=True)
    assert finished.stdout.split() == ["earnest", str(nobody.pw_uid)], finished.stderr


def test_a_server_that_cannot_start_says_why(running):
    running.stop()
    with (running.data / "postgresql.conf").open("a") as conf:
        conf.write("shared_bufers = 1GB\n")
    with pytest.raises(EarnestError, match=r"(?s)did not start.*shared_bufers"):
        running.start()


def test_a_home_that_cannot_be_made_names_the_setting(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(EarnestError, match=r"Not a directory.*EARNEST_HOME"):
        Cluster(tmp_path / "file/cluster").start()


def test_a_cluster_keeps_the_version_that_created_it(running):
    created = value(running, "select current_setting('server_version_num')::int / 10000")
    assert postgresql.major_version(Cluster(running.directory, major=created + 1).bin) == created
    assert MAJOR in (None, created)


@pytest.fixture
def bare_path(monkeypatch):
    """The only directory on PATH. It lies outside pytest's own, which root's server could not enter."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        monkeypatch.setenv("PATH", directory)
        monkeypatch.setattr(postgresql, "_SYSTEM_DIRECTORIES", ())
        monkeypatch.setattr(postgresql, "_conda_prefix", lambda major: Path(directory, f"conda-{major}"))
        yield Path(directory).resolve()


def write_program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def test_a_missing_server_is_installed_by_the_package_manager_saying_so(bare_path, capfd):
    write_program(bare_path / "packaged", "echo 'postgres (PostgreSQL) 18.1'")
    write_program(bare_path / "brew", f"/bin/cp {bare_path}/packaged {bare_path}/postgres")
    assert postgresql.find_or_install() == bare_path
    assert capfd.readouterr() == ("", "Setting up PostgreSQL: brew install postgresql@18\n")


def test_a_server_that_is_too_old_is_passed_over_and_the_ways_out_are_named(bare_path):
    write_program(bare_path / "postgres", "echo 'postgres (PostgreSQL) 14.9'")
    with pytest.raises(EarnestError, match=r"15 to 18 was not found.*EARNEST_DATABASE_URL"):
        postgresql.find_or_install()
