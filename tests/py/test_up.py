import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from foreground import Up, eventually
from servers import kill

pytestmark = [
    pytest.mark.waits,
    pytest.mark.skipif(sys.platform != "linux", reason="finds the processes left behind in /proc"),
]


def processes_of(up):
    """Every live process that `up` started, and its own, with their command lines."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(process.name)) == up.process.pid and (command := (process / "cmdline").read_text()):
                found[int(process.name)] = command.split("\0")[:-1]
    return found


def create_currency(up):
    return up.request("POST", "/v1/currencies", json={"code": "gold", "decimals": 0})


@pytest.mark.skipif(not shutil.which("curl"), reason="the commands use curl")
def test_the_commands_that_up_suggests_pay_a_reward(private):
    with Up() as up:
        *steps, over_http, in_psql = (
            line for line in up.stdout.replace("\\\n", "").replace(",\n   ", ",").splitlines() if line.startswith("  ")
        )

        def shell(*lines):
            environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "*"}
            return subprocess.check_output(["sh", "-ec", "\n".join(lines)], env=environment, text=True)

        print(shell(*steps))
        eventually(lambda: '"10"' in shell(steps[0], over_http), 20)
        assert shell(in_psql).splitlines()[2].strip() == "10"
        assert up.key not in up.stderr + private.log.read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_a_signal_stops_everything_cleanly(private, number):
    with Up() as up:
        assert len(processes_of(up)) > 2
        assert up.stop(number) == 0
        assert "Traceback" not in up.stderr
        assert (processes_of(up), private.processes()) == ({}, [])
        assert "database system is shut down" in private.log.read_text().splitlines()[-1]


def test_after_kill_9_of_everything_a_restart_has_the_data_and_makes_no_second_key(private, cli):
    with Up() as up:
        key = up.key
        assert create_currency(up).is_success
        for pid in processes_of(up):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        kill(private)
    with Up(port=up.port) as again:
        assert again.request("GET", "/v1/currencies", key).text.count("gold") == 1
        assert key not in again.stdout
        assert "keys create" in again.stdout
    assert cli("psql", "-XAtc", "select count(*) from earnest.api_keys", url="").stdout == "1\n"


def test_kill_9_of_up_alone_leaves_nothing_running(private):
    with Up() as up:
        assert processes_of(up)
        up.process.kill()
        eventually(lambda: not processes_of(up) and not private.processes())


def test_a_private_server_that_is_killed_is_started_again(private):
    with Up() as up:
        eventually(lambda: "last run" in up.request("GET", "/v1/status").text)
        os.kill(private.postmaster(), signal.SIGKILL)
        eventually(lambda: "automatic recovery" in private.log.read_text())
        eventually(lambda: create_currency(up).is_success)
        assert up.process.poll() is None


def test_a_service_that_dies_stops_the_rest_by_name(empty_database_url, private):
    with Up(env={"EARNEST_DATABASE_URL": empty_database_url}) as up:
        assert not private.directory.exists()
        [worker] = (pid for pid, command in processes_of(up).items() if command[-1] == "worker")
        os.kill(worker, signal.SIGKILL)
        assert up.process.wait(60) == 1
        assert "`earnest worker` was killed by signal 9" in up.stderr
        assert not processes_of(up)
