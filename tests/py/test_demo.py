import re
import signal
import socket
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from api import Process, value
from console import Tab
from earnest.cluster import Cluster
from foreground import CHECKOUT, EARNEST, eventually, free_port
from installation import problems
from servers import kill, scratch_directory
from wheels import build_wheel, install

pytestmark = pytest.mark.waits


@contextmanager
def demo(until, url="", command=EARNEST, **env):
    """Yields once it has printed those words, and checks at the end that nothing is left of it."""
    port = free_port()
    with scratch_directory() as directory:
        temporary = directory / "tmp"
        temporary.mkdir()
        env |= {"EARNEST_BIND": f"127.0.0.1:{port}", "EARNEST_HOME": str(directory / "home"), "WEB_CONCURRENCY": "1"}
        with Process(url, "demo", command=command, TMPDIR=str(temporary), **env) as process:
            eventually(lambda: until in process.log or process.poll() is not None, 150)
            [home] = temporary.glob("earnest-demo-*")
            cluster = Cluster(home / "cluster")
            postmaster = cluster.postmaster()
            try:
                yield process, port, cluster
                assert process.wait(60) == 0
            except BaseException:
                kill(cluster)
                raise
            assert "Traceback" not in process.log
        assert list(directory.rglob("*")) == [temporary]
        eventually(lambda: not is_running(postmaster), 5)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


def test_the_wheels_demo_ignores_the_settings_lets_one_in_with_what_it_prints_and_leaves_nothing(tmp_path):
    earnest = install(build_wheel(CHECKOUT, tmp_path), tmp_path / "env")
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        address = f"127.0.0.1:{elsewhere.getsockname()[1]}"
        settings = {
            "EARNEST_TELEGRAM_TOKEN": "123456:ABC-def",
            "EARNEST_TELEGRAM_API_URL": f"http://{address}",
            "EARNEST_CRYPTO_PAY_TOKEN": "1:a",
            "EARNEST_CRYPTO_PAY_API_URL": f"http://{address}",
            "EARNEST_ENCRYPTION_KEYS": "no key",
        }
        with demo("Code ", f"postgresql://{address}/real", [earnest], **settings) as (process, port, cluster):
            printed = dict(re.findall(r"^  (\w+(?: key)?) +(\S+)$", process.log, re.MULTILINE))
            tab = Tab(port)
            form = tab.open(printed["Console"].partition(str(port))[2]).form()
            page = tab.submit(form, operator=printed["Name"], password=printed["Password"], code=printed["Code"])
            assert "consistent" in page.text
            assert 'class="notice' not in page.html

            status = tab.get("/v1/status", headers={"Authorization": f"Bearer {printed['API key']}"}).json()
            assert [row for row in status["items"] if not row["ok"]] == []
            with psycopg.connect(cluster.url(), autocommit=True) as db:
                assert abs(value(db, "select earnest_private.clock()") - datetime.now(UTC)) < timedelta(seconds=5)
                assert problems(db) == []
                assert value(db, "select count(*) from earnest.money_by_day() where issued > 0") == 30
            process.send_signal(signal.SIGINT)

        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_a_demo_whose_terminal_closes_during_the_month_leaves_nothing():
    with demo("Living through") as (process, _, _):
        process.send_signal(signal.SIGHUP)
